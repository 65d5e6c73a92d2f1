"""Recorded data: bags, scans, pictures, videos, and the built-in scene."""

from pathlib import Path

from ..core.errors import FrameError
from .bag_files import find_bag
from .bin_scans import BinSettings
from .recording import Message, Recording

__all__ = ["Message", "Recording", "find_bag", "open_recording"]


def open_recording(source: str, fps: float = 10, bins: BinSettings | None = None) -> Recording:
    """`source` is a path, or "scene". `fps` paces the frames that have no time of their own."""
    from .files import FileRecording, find_pictures, find_scans
    from .scene_recording import SceneRecording

    if source == "scene":
        return SceneRecording(fps)
    path = Path(source).expanduser()
    if not path.exists():
        raise FrameError(f"{path.absolute()} does not exist")
    if bag := find_bag(path):
        from .bags import BagRecording

        return BagRecording(bag)
    recording = FileRecording(find_scans(path), find_pictures(path), fps, bins or BinSettings())
    if not recording.topics:
        raise FrameError(f"{path} is no bag, and holds neither scans nor pictures")
    return recording
