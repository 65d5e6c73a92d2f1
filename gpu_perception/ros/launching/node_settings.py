"""Decides each launched node's parameters: the preset's, under the file's, under the launch arguments."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from launch.logging import get_logger

from ...pipelines.parameters import DECLARED, read_parameters
from ...pipelines.wiring import STEPS

_MODEL_ARGUMENTS = {step.name: step.model_argument for step in STEPS}


class LaunchSettings:
    def __init__(self, arguments: dict[str, str], cameras: Collection[str] = ()) -> None:
        """`arguments` holds only those that were given. The nodes of several `cameras` go by camera/node."""
        self._arguments = arguments
        path = Path(arguments["params_file"]).expanduser() if "params_file" in arguments else None
        self._written = read_parameters(
            arguments.get("preset"),
            path,
            arguments.get("namespace", ""),
            get_logger(__package__).warning,
            cameras,
        )

    def of(self, path: str) -> dict[str, Any]:
        node = path.rpartition("/")[2]
        values, known = dict(self._written[path]), DECLARED[node]
        values |= {name: value for name, value in self._arguments.items() if name in known}
        if model := self._arguments.get(_MODEL_ARGUMENTS.get(node, "")):
            values["model"] = model
        return {key: known[key].check(value) if key in known else value for key, value in values.items()}
