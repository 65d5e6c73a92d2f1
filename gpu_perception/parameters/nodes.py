"""Which settings each node has."""

from ..io.bin_scans import BinSettings
from ..pipelines import PIPELINES, Pipeline
from ..pipelines.camera import DetectPipeline, PosePipeline
from ..pipelines.filters import SobelPipeline
from ..pipelines.inputs import IMAGE
from ..pipelines.lidar import ClusterPipeline, LidarPipeline, SegmentPipeline
from ..pipelines.mapping import MapPipeline
from ..pipelines.merging import MergePipeline
from ..pipelines.settings import TargetSettings
from ..settings import Settings, declarations
from .settings import CameraSettings, NodeSettings, PlayerSettings, TfSettings

SEGMENTER, CLUSTERER, PIPELINE = SegmentPipeline.NODE, ClusterPipeline.NODE, LidarPipeline.NODE
MERGER, MAPPER = MergePipeline.NODE, MapPipeline.NODE
DETECTOR, POSE, SOBEL = DetectPipeline.NODE, PosePipeline.NODE, SobelPipeline.NODE

OF_ROS = ("use_sim_time", "qos_overrides.", "start_type_description_service", "keypoint_names")
"""How the names of the parameters start that are no settings."""


def _settings_of_node(pipeline: type[Pipeline]) -> list[type[Settings]]:
    settings = list(pipeline.SETTINGS)
    if TargetSettings in settings:
        settings.append(TfSettings)
    if pipeline.INPUT.name == IMAGE.name:
        settings.append(CameraSettings)
    return [*settings, NodeSettings]


DECLARED = {node: declarations(_settings_of_node(pipeline)) for node, pipeline in PIPELINES.items()}
DECLARED["player"] = declarations([PlayerSettings, BinSettings])
