"""Gives clusters their tracks, velocities and names."""

from .tracker import ObjectTracker
from .types import ObjectTrackSettings

__all__ = ["ObjectTrackSettings", "ObjectTracker"]
