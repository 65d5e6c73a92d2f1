"""Which settings each node has."""

from ...core.settings import Setting, declarations
from ...io.bin_scans import BinSettings
from ..inputs import IMAGE
from ..pipeline import Pipeline
from ..settings import TargetSettings
from ..wiring import PIPELINES
from .settings import CameraSettings, NodeSettings, PlayerSettings, TfSettings

OF_ROS = ("use_sim_time", "qos_overrides.", "start_type_description_service", "keypoint_names")
"""How the names of the parameters start that are no settings."""


def _declared_by(pipeline: type[Pipeline]) -> dict[str, Setting]:
    settings = [*pipeline.SETTINGS, *pipeline.NODE_SETTINGS]
    if TargetSettings in settings:
        settings.append(TfSettings)
    if pipeline.INPUT.name == IMAGE.name:
        settings.append(CameraSettings)
    return declarations([*settings, NodeSettings], without=pipeline.INHERITED)


DECLARED = {node: _declared_by(pipeline) for node, pipeline in PIPELINES.items()}
DECLARED["player"] = declarations([PlayerSettings, BinSettings])
