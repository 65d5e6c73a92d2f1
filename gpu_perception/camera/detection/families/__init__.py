"""Models with conventions of their own. Each is wrapped, so that it reads and writes as a YOLO export does.

The kernels thus know no family, and the engine fuses the added steps with the network's.
"""

import onnx

from ..hub_config import HubConfig
from ..types import DetectorSettings
from . import detr, grids, people
from .graph import Graph


def adapt(model: onnx.ModelProto, settings: DetectorSettings, config: HubConfig) -> None:
    """In place. A model of none of these families stays as it is."""
    graph = Graph(model)
    if detr.is_detr(graph):
        detr.wrap(graph, settings, config)
    elif grids.is_yunet(graph):
        grids.wrap_yunet(graph, settings)
    elif people.is_movenet(graph):
        people.wrap_movenet(graph, settings)
    elif people.is_rtmo(graph):
        people.wrap_rtmo(graph, settings)
    elif settings.layout == "yolox" or (settings.layout == "auto" and grids.is_yolox(graph)):
        grids.wrap_yolox(graph, settings)
