"""Labels every point of a lidar scan, with a RangeNet++ network or by geometry alone."""

from .segmenter import LidarSegmenter
from .types import Segmentation, SegmenterSettings

__all__ = ["LidarSegmenter", "Segmentation", "SegmenterSettings"]
