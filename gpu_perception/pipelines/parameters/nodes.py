"""Which settings each node has."""

from ...core.settings import Settings, declarations
from ...io.bin_scans import BinSettings
from .. import PIPELINES, Pipeline
from ..camera import DetectPipeline, PosePipeline
from ..filters import SobelPipeline
from ..inputs import IMAGE
from ..lidar import ClusterPipeline, LidarPipeline, SegmentPipeline
from ..mapping import MapPipeline
from ..merging import MergePipeline
from ..settings import TargetSettings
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
