"""Follows boxes in pictures, and people in 3D."""

from .tracker import PoseTracker

__all__ = ["PoseTracker"]
