"""Decides each launched node's parameters: the file's, overridden by the launch arguments that were given."""

from pathlib import Path
from typing import Any

from launch.logging import get_logger

from ...errors import SettingError
from ...settings import declarations, declared, unknown_name
from ...stage import LidarSettings
from ..brightness_filter import BrightnessFilterNode
from ..euclidean_clusterer import EuclideanClustererNode
from ..lidar_pipeline import LidarPipelineNode
from ..lidar_segmenter import LidarSegmenterNode
from ..parameters import OF_ROS
from ..player import PlayerSettings
from ..pose_detector import PoseDetectorNode
from ..settings import FrameSettings
from ..sobel_filter import SobelFilterNode
from .parameter_file import Section, read_sections

SEGMENTER, CLUSTERER, PIPELINE = "lidar_segmenter", "euclidean_clusterer", "lidar_pipeline"

_NODES = (
    LidarSegmenterNode,
    EuclideanClustererNode,
    LidarPipelineNode,
    PoseDetectorNode,
    SobelFilterNode,
    BrightnessFilterNode,
)
_DECLARED = {node.NAME: declarations(node.settings_classes()) for node in _NODES} | {
    "player": declarations([PlayerSettings])
}
# The sections that each lidar node reads, the strongest last.
_SECTIONS = {
    SEGMENTER: (PIPELINE, SEGMENTER),
    CLUSTERER: (PIPELINE, CLUSTERER),
    PIPELINE: (PIPELINE, CLUSTERER, SEGMENTER),
}
_SHARED_BY_LIDAR_NODES = {*declared(LidarSettings), *declared(FrameSettings)} - {"device"}
_ARGUMENTS = (
    "device",
    "precision",
    "autostart",
    "transport",
    "track",
    "target_frame",
    "floor_height",
    "tracking_frame",
)
_MODEL_ARGUMENTS = {SEGMENTER: "lidar_model", PIPELINE: "lidar_model", "pose_detector": "pose_model"}


class LaunchSettings:
    def __init__(self, arguments: dict[str, str]) -> None:
        """`arguments` holds only those that were given."""
        self._arguments, self._namespace = arguments, arguments.get("namespace", "")
        self._path = Path(arguments.get("params_file", "")).expanduser()
        self._sections = read_sections(self._path) if "params_file" in arguments else []
        self._check_names()

    def of(self, node: str) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for section in self._sections:
            if section.is_wildcard and section.applies_to(node, self._namespace):
                values |= section.values
        for name in _SECTIONS.get(node, (node,)):
            for section in self._own_sections(name):
                values |= {
                    key: value
                    for key, value in section.values.items()
                    if key in _DECLARED[name] or key.startswith(OF_ROS)
                }
        if node in _SECTIONS:
            values |= self._shared_by_lidar_nodes()
        if node == CLUSTERER:
            values.setdefault("label_model", self.of(SEGMENTER).get("model", ""))

        values |= {name: self._arguments[name] for name in _ARGUMENTS if name in self._arguments}
        if model := self._arguments.get(_MODEL_ARGUMENTS.get(node, "")):
            values["model"] = model
        known = _DECLARED[node]
        return {
            key: known[key].check(value) if key in known else value
            for key, value in values.items()
            if key in known or key.startswith(OF_ROS)
        }

    def _own_sections(self, node: str) -> list[Section]:
        return [
            section
            for section in self._sections
            if not section.is_wildcard and section.applies_to(node, self._namespace)
        ]

    def _shared_by_lidar_nodes(self) -> dict[str, Any]:
        """The fused node has each of these once, so the separate ones must agree to give the same results."""
        shared: dict[str, Any] = {}
        for section in (section for node in _SECTIONS for section in self._own_sections(node)):
            for name in _SHARED_BY_LIDAR_NODES & section.values.keys():
                value = _DECLARED[PIPELINE][name].check(section.values[name])
                if shared.setdefault(name, value) != value:
                    raise SettingError(
                        f"{self._path}: the lidar nodes share {name}, but it is {shared[name]} and {value}"
                    )
        return shared

    def _check_names(self) -> None:
        """A node's own section must hold only its settings. Other sections may be meant for other nodes."""
        everything = {name for known in _DECLARED.values() for name in known}
        for section in self._sections:
            nodes = [node for node in _DECLARED if section.applies_to(node, self._namespace)]
            if not nodes:
                get_logger(__package__).warning(
                    f"{self._path}: ignoring {section.pattern!r}, which is none of {', '.join(_DECLARED)}"
                )
                continue
            known = everything if section.is_wildcard else set(_DECLARED[nodes[0]])
            for name in section.values:
                if name not in known and not name.startswith(OF_ROS):
                    problem = f"{self._path}, under {section.pattern}: {unknown_name(name, known)}"
                    if not section.is_wildcard:
                        raise SettingError(problem)
                    get_logger(__package__).warning(problem)
