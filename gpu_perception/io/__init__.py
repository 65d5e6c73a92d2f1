"""Recorded data: bags, folders of scans and pictures, and the built-in scene."""

from pathlib import Path

from ..errors import FrameError
from .recording import Message, Recording

__all__ = ["Message", "Recording", "open_recording"]


def open_recording(source: str, fps: float = 10) -> Recording:
    """`source` is a path, or "scene". `fps` paces the frames that have no time of their own."""
    from .files import FileRecording
    from .scene_recording import SceneRecording

    if source == "scene":
        return SceneRecording(fps)
    path = Path(source).expanduser()
    if not path.exists():
        raise FrameError(f"{path.absolute()} does not exist")
    if path.suffix.lower() in (".bag", ".mcap", ".db3") or (path / "metadata.yaml").exists():
        from .bags import BagRecording

        return BagRecording(path)
    return FileRecording(path, fps)
