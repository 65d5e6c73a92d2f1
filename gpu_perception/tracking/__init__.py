"""What the trackers of both wings share: ids, and the assignment of boxes to tracks."""

from .ids import IdCounter
from .types import Tracks, TrackSettings

__all__ = ["IdCounter", "TrackSettings", "Tracks"]
