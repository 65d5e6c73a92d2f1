"""Follows objects and people from frame to frame."""

from .ids import IdCounter
from .objects import ObjectTracker
from .poses import PoseTracker
from .types import ObjectTrackSettings, Tracks, TrackSettings

__all__ = ["IdCounter", "ObjectTrackSettings", "ObjectTracker", "PoseTracker", "TrackSettings", "Tracks"]
