"""Which settings each node has."""

from ..clustering import ClusterSettings
from ..filters import BrightnessFilter, SobelFilter
from ..outputs.settings import DepthSettings, MarkerSettings, ObjectTrackSwitch, TrackSwitch
from ..pose import PoseDetector
from ..segmentation import SegmenterSettings
from ..settings import Settings, declarations
from ..tracking import ObjectTrackSettings, TrackSettings
from .settings import CameraSettings, FrameSettings, NamingSettings, NodeSettings, PlayerSettings

SEGMENTER, CLUSTERER, PIPELINE = "lidar_segmenter", "euclidean_clusterer", "lidar_pipeline"

OF_ROS = ("use_sim_time", "qos_overrides.", "start_type_description_service", "keypoint_names")
"""How the names of the parameters start that are no settings."""

_OBJECTS = ClusterSettings, ObjectTrackSettings, FrameSettings, ObjectTrackSwitch, MarkerSettings
_POSES = PoseDetector.settings_type, TrackSettings, TrackSwitch, DepthSettings

NODE_SETTINGS: dict[str, tuple[type[Settings], ...]] = {
    SEGMENTER: (SegmenterSettings, FrameSettings, NodeSettings),
    CLUSTERER: (*_OBJECTS, NamingSettings, NodeSettings),
    PIPELINE: (SegmenterSettings, *_OBJECTS, NodeSettings),
    "pose_detector": (*_POSES, CameraSettings, NodeSettings),
    "sobel_filter": (SobelFilter.settings_type, CameraSettings, NodeSettings),
    "brightness_filter": (BrightnessFilter.settings_type, CameraSettings, NodeSettings),
    "player": (PlayerSettings,),
}
DECLARED = {node: declarations(classes) for node, classes in NODE_SETTINGS.items()}
