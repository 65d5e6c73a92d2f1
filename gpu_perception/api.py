"""The names that `gpu_perception` exports."""

from .camera.detection import Detections, ObjectDetector
from .camera.filters import BrightnessFilter, SobelFilter
from .camera.pose import PoseDetector, Poses, lift_keypoints
from .camera.tracking import PoseTracker
from .core.errors import DeviceError, FrameError, ModelError, PerceptionError, SettingError
from .frames import Camera, Cloud, Field, Image, LaserScan
from .lidar.clustering import Clusters, EuclideanClusterer
from .lidar.mapping import ObstacleMap, ObstacleMapper
from .lidar.merging import CloudMerger, Reading
from .lidar.objects import ObjectTracker
from .lidar.objects.naming import CameraView, NamedBoxes, ObjectNamer
from .lidar.odometry import LidarOdometry, Odometry
from .lidar.segmentation import LidarSegmenter, Segmentation
from .tracking import Tracks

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
    "LidarOdometry",
    "LidarSegmenter",
    "ModelError",
    "NamedBoxes",
    "ObjectDetector",
    "ObjectNamer",
    "ObjectTracker",
    "ObstacleMap",
    "ObstacleMapper",
    "Odometry",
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
