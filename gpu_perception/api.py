"""The names that `gpu_perception` exports."""

from .clustering import Clusters, EuclideanClusterer
from .errors import DeviceError, FrameError, ModelError, PerceptionError, SettingError
from .filters import BrightnessFilter, SobelFilter
from .frames import Cloud, Field, Image
from .pose import PoseDetector, Poses
from .segmentation import LidarSegmenter, Segmentation

__all__ = [
    "BrightnessFilter",
    "Cloud",
    "Clusters",
    "DeviceError",
    "EuclideanClusterer",
    "Field",
    "FrameError",
    "Image",
    "LidarSegmenter",
    "ModelError",
    "PerceptionError",
    "PoseDetector",
    "Poses",
    "Segmentation",
    "SettingError",
    "SobelFilter",
]
