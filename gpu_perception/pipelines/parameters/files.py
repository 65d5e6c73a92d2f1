"""Shares a preset and a parameter file out among the nodes."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from ...core.errors import SettingError
from ...core.log import logger
from ...core.settings import Setting, declarations, unknown_name
from ...gpu.stage import LidarSettings
from ..settings import TargetSettings
from ..wiring import CAMERA, DETECTOR, LIDAR, LidarPipeline
from .nodes import DECLARED, OF_ROS
from .sections import Section, read_sections
from .settings import TfSettings

PRESETS = Setting("preset", str, choices=("auto", "road", "offroad", "indoor", "none"))
_PRESET_FOLDER = Path(__file__).parent / "presets"  # links to config/, so that a wheel holds them too

_PIPELINE = LidarPipeline.NODE
_IN_PIPELINE = [step.name for step in LidarPipeline.STEPS]

# The sections that each lidar node reads, the strongest last.
_SECTIONS = {step.name: [step.name] for step in LIDAR}
_SECTIONS |= {node: [_PIPELINE, node] for node in _IN_PIPELINE}
_SECTIONS[_PIPELINE] = [_PIPELINE, *reversed(_IN_PIPELINE)]
_SHARED_BY_LIDAR_NODES = declarations([LidarSettings, TargetSettings, TfSettings]).keys() - {"device"}
_INHERITED = "ego_box", "floor_height"  # from lidar_pipeline, by the nodes that are no part of it


def read_parameters(
    preset: str | None,
    path: Path | None,
    namespace: str = "",
    warn: Callable[[str], None] = logger.warning,
    cameras: Collection[str] = (),
) -> dict[str, dict[str, Any]]:
    """Each node's values as they are written, the file's over the preset's.

    `cameras` are namespaces within `namespace`, each with camera nodes of its own, keyed as camera/node.
    """
    preset = PRESETS.check(preset or "none")
    presets = [] if preset == "none" else [_PRESET_FOLDER / f"{preset}.yaml"]
    files = [_File(one, namespace) for one in [*presets, path] if one]
    for file in files:
        file.check_names(warn, cameras)
    paths = [*DECLARED, *(f"{camera}/{step.name}" for camera in cameras for step in CAMERA)]
    return {one: {key: value for file in files for key, value in file.of_path(one).items()} for one in paths}


def _known_to(node: str, values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if key in DECLARED[node] or key.startswith(OF_ROS)}


class _File:
    def __init__(self, path: Path, namespace: str) -> None:
        self._path, self._namespace, self._sections = path, namespace, read_sections(path)

    def of_path(self, path: str) -> dict[str, Any]:
        """A camera's node has what a single camera's would, under the sections that name its namespace."""
        camera, _, node = path.rpartition("/")
        values = self.of(node)
        for section in self._sections:
            is_its_own = not section.applies_to(node, self._namespace)
            if camera and is_its_own and section.applies_to(node, f"{self._namespace}/{camera}"):
                values |= _known_to(node, section.values)
        return values

    def of(self, node: str) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for section in self._sections:
            if section.is_wildcard and section.applies_to(node, self._namespace):
                values |= section.values
        # In a file for poses or a lidar, a wildcard's model would start one more node.
        if node == DETECTOR.name:
            values.pop("model", None)
        if node in _SECTIONS and _PIPELINE not in _SECTIONS[node]:
            values |= {key: value for key, value in self.of(_PIPELINE).items() if key in _INHERITED}
        for name in _SECTIONS.get(node, (node,)):
            for section in self._own_sections(name):
                values |= section.values
        if node in _SECTIONS:
            values |= self._shared_by_lidar_nodes()
        return _known_to(node, values)

    def check_names(self, warn: Callable[[str], None], cameras: Collection[str]) -> None:
        """A node's own section must hold only its settings. Other sections may be meant for other nodes."""
        namespaces = [f"{self._namespace}/{camera}" for camera in ("", *cameras)]
        everything = {name for known in DECLARED.values() for name in known}
        for section in self._sections:
            nodes = [node for node in DECLARED if any(section.applies_to(node, one) for one in namespaces)]
            if not nodes:
                ours = f"{', '.join(DECLARED)} in the namespace /{self._namespace.strip('/')}"
                warn(f"{self._path}: ignoring {section.pattern!r}, which is none of {ours}")
                continue
            known = everything if section.is_wildcard else set(DECLARED[nodes[0]])
            for name in section.values:
                if name not in known and not name.startswith(OF_ROS):
                    problem = f"{self._path}, under {section.pattern}: {unknown_name(name, known)}"
                    if not section.is_wildcard:
                        raise SettingError(problem)
                    warn(problem)

    def _own_sections(self, node: str) -> list[Section]:
        return [
            section
            for section in self._sections
            if not section.is_wildcard and section.applies_to(node, self._namespace)
        ]

    def _shared_by_lidar_nodes(self) -> dict[str, Any]:
        """lidar_pipeline has each of these once, so the separate ones must agree to give the same results."""
        shared: dict[str, Any] = {}
        for section in (section for node in _SECTIONS for section in self._own_sections(node)):
            for name in _SHARED_BY_LIDAR_NODES & section.values.keys():
                value = DECLARED[_PIPELINE][name].check(section.values[name])
                if shared.setdefault(name, value) != value:
                    raise SettingError(
                        f"{self._path}: the lidar nodes share {name}, but it is {shared[name]} and {value}"
                    )
        return shared
