"""The names that `gpu_perception` exports."""

from .clustering import Clusters, EuclideanClusterer
from .errors import DeviceError, FrameError, ModelError, PerceptionError, SettingError
from .filters import BrightnessFilter, SobelFilter
from .frames import Cloud, Field, Image
from .pose import PoseDetector, Poses, lift_keypoints
from .segmentation import LidarSegmenter, Segmentation
from .tracking import ObjectTracker, PoseTracker, Tracks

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
    "ObjectTracker",
    "PerceptionError",
    "PoseDetector",
    "PoseTracker",
    "Poses",
    "Segmentation",
    "SettingError",
    "SobelFilter",
    "Tracks",
    "lift_keypoints",
]
