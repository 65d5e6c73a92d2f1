"""Recorded data: bags, scans, pictures, videos, and the built-in scene."""

from pathlib import Path

from ..errors import FrameError
from .recording import Message, Recording

__all__ = ["Message", "Recording", "find_bag", "open_recording"]

_BAG_SUFFIXES = (".bag", ".mcap", ".db3")


def open_recording(source: str, fps: float = 10) -> Recording:
    """`source` is a path, or "scene". `fps` paces the frames that have no time of their own."""
    from .files import FileRecording
    from .scene_recording import SceneRecording

    if source == "scene":
        return SceneRecording(fps)
    path = Path(source).expanduser()
    if not path.exists():
        raise FrameError(f"{path.absolute()} does not exist")
    if bag := find_bag(path):
        from .bags import BagRecording

        return BagRecording(bag)
    return FileRecording(path, fps)


def find_bag(path: Path) -> Path | None:
    """The bag that the path names: its file, its folder, or a folder that holds nothing else."""
    if not path.is_dir():
        return path if path.suffix.lower() in _BAG_SUFFIXES else None
    files = [file for file in path.glob("[!.]*") if file.is_file()]
    if not any(map(find_bag, files)) and not any(path.glob("*.zstd")):
        return None
    if (path / "metadata.yaml").exists():
        return path
    return find_bag(files[0]) if len(files) == 1 else None
