"""The names that `gpu_perception` exports."""

from .clustering import Clusters, EuclideanClusterer
from .detection import Detections, ObjectDetector
from .errors import DeviceError, FrameError, ModelError, PerceptionError, SettingError
from .filters import BrightnessFilter, SobelFilter
from .frames import Camera, Cloud, Field, Image, LaserScan
from .mapping import ObstacleMap, ObstacleMapper
from .merging import CloudMerger, Reading
from .naming import CameraView, NamedBoxes, ObjectNamer
from .pose import PoseDetector, Poses, lift_keypoints
from .segmentation import LidarSegmenter, Segmentation
from .tracking import ObjectTracker, PoseTracker, Tracks

__all__ = [
    "BrightnessFilter",
    "Camera",
    "CameraView",
    "Cloud",
    "CloudMerger",
    "Clusters",
    "Detections",
    "DeviceError",
    "EuclideanClusterer",
    "Field",
    "FrameError",
    "Image",
    "LaserScan",
    "LidarSegmenter",
    "ModelError",
    "NamedBoxes",
    "ObjectDetector",
    "ObjectNamer",
    "ObjectTracker",
    "ObstacleMap",
    "ObstacleMapper",
    "PerceptionError",
    "PoseDetector",
    "PoseTracker",
    "Poses",
    "Reading",
    "Segmentation",
    "SettingError",
    "SobelFilter",
    "Tracks",
    "lift_keypoints",
]
