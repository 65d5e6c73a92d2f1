"""Paths for libraries that take only text."""

from pathlib import Path

from ..core.errors import FrameError


def as_text(path: Path) -> str:
    """OpenCV would crash on a name that is not UTF-8."""
    try:
        return str(path.absolute()).encode().decode()
    except UnicodeEncodeError:
        raise FrameError(f"the path {path.absolute()} is not UTF-8; rename it") from None
