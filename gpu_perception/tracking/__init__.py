"""Follows objects and people from frame to frame."""

from .trackers import ObjectTracker, PoseTracker
from .types import Tracks, TrackSettings

__all__ = ["ObjectTracker", "PoseTracker", "TrackSettings", "Tracks"]
