"""What a node or a command does with its frames. Stages are chained here and nowhere else."""

from .camera import PosePipeline
from .filters import BrightnessPipeline, SobelPipeline
from .lidar import ClusterPipeline, LidarPipeline, SegmentPipeline
from .matcher import Matcher
from .parts import Parts
from .pipeline import Pipeline

__all__ = ["PIPELINES", "Matcher", "Parts", "Pipeline"]

_ALL = PosePipeline, SegmentPipeline, ClusterPipeline, LidarPipeline, SobelPipeline, BrightnessPipeline

PIPELINES: dict[str, type[Pipeline]] = {pipeline.NODE: pipeline for pipeline in _ALL}
"""Nodes, parameters, commands and the manual's tables come from this."""
