"""What a node or a command does with its frames. Stages are chained here and nowhere else."""

from .camera import DetectPipeline, PosePipeline
from .filters import BrightnessPipeline, SobelPipeline
from .lidar import ClusterPipeline, LidarPipeline, SegmentPipeline
from .mapping import MapPipeline, SegmentAndMapPipeline
from .matcher import Matcher
from .merging import MergePipeline
from .parts import Parts
from .pipeline import Pipeline

__all__ = ["COMMANDS", "PIPELINES", "Matcher", "Parts", "Pipeline"]

_ALL = (
    DetectPipeline,
    PosePipeline,
    MergePipeline,
    SegmentPipeline,
    ClusterPipeline,
    LidarPipeline,
    MapPipeline,
    SobelPipeline,
    BrightnessPipeline,
)

PIPELINES: dict[str, type[Pipeline]] = {pipeline.NODE: pipeline for pipeline in _ALL}
"""Nodes, parameters and the manual's tables come from this."""

COMMANDS = {
    pipeline.COMMAND.name: pipeline for pipeline in (*_ALL, SegmentAndMapPipeline) if pipeline.COMMAND
}
