"""Decides each launched node's parameters: the preset's, under the file's, under the launch arguments."""

from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import Any

from launch.logging import get_logger

from ...pipelines.parameters import read_parameters
from ...pipelines.parameters.nodes import CLUSTERER, DECLARED, DETECTOR, PIPELINE, POSE, SEGMENTER

_ARGUMENTS = (
    "device",
    "precision",
    "autostart",
    "transport",
    "track",
    "target_frame",
    "floor_height",
    "tracking_frame",
    "fixed_frame",
    "ego_box",
    "camera_detections",
    "camera_infos",
)
_MODEL_ARGUMENTS = {
    SEGMENTER: "lidar_model",
    PIPELINE: "lidar_model",
    POSE: "pose_model",
    DETECTOR: "detector_model",
}


class LaunchSettings:
    def __init__(self, arguments: dict[str, str], cameras: Collection[str] = ()) -> None:
        """`arguments` holds only those that were given. The nodes of several `cameras` go by camera/node."""
        self._arguments, self._overrides = arguments, defaultdict[str, dict[str, Any]](dict)
        path = Path(arguments["params_file"]).expanduser() if "params_file" in arguments else None
        self._written = read_parameters(
            arguments.get("preset"),
            path,
            arguments.get("namespace", ""),
            get_logger(__package__).warning,
            cameras,
        )

    def override(self, node: str, **values: Any) -> None:
        """These go before all else."""
        self._overrides[node] |= values

    def of(self, path: str) -> dict[str, Any]:
        node = path.rpartition("/")[2]
        values, known = dict(self._written[path]), DECLARED[node]
        if node == CLUSTERER:
            values.setdefault("label_model", self.of(SEGMENTER).get("model", ""))
        values |= {
            name: self._arguments[name] for name in _ARGUMENTS if name in self._arguments and name in known
        }
        if model := self._arguments.get(_MODEL_ARGUMENTS.get(node, "")):
            values["model"] = model
        values |= self._overrides[path]
        return {key: known[key].check(value) if key in known else value for key, value in values.items()}
