"""Finds boxes in pictures, and their keypoints if the model has any."""

from .detector import Detector, ObjectDetector
from .types import Detections, DetectorSettings, Poses

__all__ = ["Detections", "Detector", "DetectorSettings", "ObjectDetector", "Poses"]
