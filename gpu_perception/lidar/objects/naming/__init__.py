"""Gives the lidar's objects the names that cameras have for them, and vehicles their whole boxes."""

from .namer import ObjectNamer
from .types import CameraView, Matches, NamedBoxes, NamerSettings, Names

__all__ = ["CameraView", "Matches", "NamedBoxes", "NamerSettings", "Names", "ObjectNamer"]
