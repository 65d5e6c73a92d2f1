"""Detects people or faces, with their keypoints."""

from .depth import lift_keypoints
from .detector import PoseDetector
from .types import Poses, PoseSettings

__all__ = ["PoseDetector", "PoseSettings", "Poses", "lift_keypoints"]
