"""Pictures of the lidar's results, for the command's videos and the demo."""

from .film import Film
from .scene import CameraShot, Snapshot, Thing

__all__ = ["CameraShot", "Film", "Snapshot", "Thing"]
