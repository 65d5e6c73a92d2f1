"""Turns the nodes of a launch into processes."""

import json
import posixpath
from typing import Any, NamedTuple

from launch.actions import LogInfo
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchContext

from ...gpu.device import may_have_gpu
from ...pipelines.wiring import MAPPER
from ..process import EXIT_CUDA_LOST
from .arguments import flag
from .transport import config_file, transport_environment

_RESTARTS = 3


class Launched(NamedTuple):
    """A node that is to be started."""

    path: str
    """Its name, or camera/name for one of several cameras."""
    parameters: dict[str, Any]
    remappings: dict[str, str]


class Processes:
    def __init__(self, given: dict[str, str], namespace: str) -> None:
        """`given` are the launch arguments, and `namespace` is the launch's, and absolute."""
        self._given, self._namespace = given, namespace

    def of(self, lidar: list[Launched], cameras: list[Launched]) -> list[Node]:
        apart, together = [], lidar + cameras
        if not flag(self._given, "use_composition", default=True):
            apart, together = together, []
        elif "use_composition" not in self._given and _needs_several_cores(lidar):
            apart, together = lidar, cameras
        if len(together) < 2:
            return list(map(self.alone, apart + together))
        return [*map(self.alone, apart), self._container(together)]

    def alone(self, node: Launched) -> Node:
        return self._process(node, name=posixpath.basename(node.path))

    def rviz(self) -> Node:
        arguments = ["-d", str(config_file("perception.rviz"))]
        return Node(package="rviz2", executable="rviz2", arguments=arguments, **self._context())

    def _container(self, nodes: list[Launched]) -> Node:
        values, of_cameras = {}, {}
        remappings: dict[str, str] = {}
        for path, parameters, own in nodes:
            if "/" in path:  # the nodes of several cameras have the same names, so theirs go as arguments
                path = posixpath.join(self._namespace, path)
                of_cameras[path] = own
            else:  # launch_ros gives a process's parameters to all its nodes, but a remapping may name one
                remappings |= {f"{path}:{old}": new for old, new in own.items()}
            values[path] = {key: _spelt_for_ros(value) for key, value in parameters.items()}
        options = "--parameters", json.dumps(values, default=str), "--remappings", json.dumps(of_cameras)
        return self._process(Launched("container", {}, remappings), arguments=[*values, *options])

    def _process(self, node: Launched, restarts: int = _RESTARTS, **options: Any) -> Node:
        camera, executable = posixpath.split(node.path)

        def on_exit(event: Any, context: LaunchContext) -> list[Any]:
            if event.returncode != EXIT_CUDA_LOST or not restarts or context.is_shutdown:
                return []
            again = self._process(node, restarts - 1, **options)
            return [LogInfo(msg=f"{executable} lost CUDA and starts again"), again]

        context = self._context(camera)
        context["parameters"].insert(0, {key: _as_parameter(value) for key, value in node.parameters.items()})
        return Node(
            package="gpu_perception",
            executable=executable,
            remappings=list(node.remappings.items()),
            on_exit=on_exit,
            output="screen",
            **options,
            **context,
        )

    def _context(self, camera: str = "") -> dict[str, Any]:
        given = self._given
        return {
            "namespace": posixpath.join(self._namespace, camera) if camera else given.get("namespace"),
            "parameters": [{"use_sim_time": flag(given, "use_sim_time")}] if "use_sim_time" in given else [],
            "additional_env": transport_environment(),
        }


def _needs_several_cores(lidar: list[Launched]) -> bool:
    """On the CPU, tracking or mapping is too much for one interpreter, which runs one thread at a time."""
    remembers = any(node.path == MAPPER.name or node.parameters.get("track") for node in lidar)
    return remembers and (any(node.parameters.get("device") == "cpu" for node in lidar) or not may_have_gpu())


def _spelt_for_ros(value: Any) -> Any:
    """A parameter cannot be an empty list."""
    return "[]" if value == () else value


def _as_parameter(value: Any) -> Any:
    """launch_ros would read text as YAML."""
    value = _spelt_for_ros(value)
    if isinstance(value, tuple) and isinstance(value[0], str):
        value = ",".join(value)
    return ParameterValue(value, value_type=str) if isinstance(value, str) else value
