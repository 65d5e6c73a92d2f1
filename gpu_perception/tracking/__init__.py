"""Follows objects and people from frame to frame.

It runs on the host for either device: a few hundred boxes are too little work for a GPU.
"""

from .trackers import ObjectTracker, PoseTracker
from .types import Tracks, TrackSettings

__all__ = ["ObjectTracker", "PoseTracker", "TrackSettings", "Tracks"]
