"""Detects people or faces, with their keypoints, and places them in 3D."""

from ..detection import Poses
from .depth import lift_keypoints
from .detector import PoseDetector, PoseSettings

__all__ = ["PoseDetector", "PoseSettings", "Poses", "lift_keypoints"]
