"""Reads the YAML files that users edit."""

import contextlib
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import DuplicateKeyError
from ruamel.yaml.error import YAMLError

from .errors import PerceptionError


def read_mapping(path: Path, error: type[PerceptionError]) -> dict[Any, Any]:
    """The file's top-level mapping, or `error`. YAML 1.2: 1e-3 is a number and a repeated key is refused."""
    try:
        with path.open("rb") as file:
            content = YAML(typ="safe", pure=True).load(file)
    except OSError as cause:
        raise error(f"cannot read {path}: {cause.strerror}") from None
    except (YAMLError, ValueError) as cause:
        raise error(_complaint(path, cause)) from None
    if not isinstance(content, dict):
        raise error(f"{path} is empty" if content is None else f"{path} must hold 'name: value' lines")
    return content


def refuse_repeated_keys(path: Path, error: type[PerceptionError]) -> None:
    """For a file that another parser reads, and whose other faults are that parser's to find."""
    with contextlib.suppress(OSError, YAMLError):
        try:
            YAML(typ="base", pure=True).load(path.read_bytes())
        except DuplicateKeyError as cause:
            raise error(_complaint(path, cause)) from None


def _complaint(path: Path, cause: Exception) -> str:
    first_paragraph = str(cause).split("\n\n")[0]
    return f"{path} is not valid YAML: {' '.join(first_paragraph.split())}"
