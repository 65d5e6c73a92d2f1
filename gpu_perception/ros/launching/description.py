"""The launch arguments, and the processes that they start."""

import json
import posixpath
from typing import Any

from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchContext, LaunchDescription

from ...core.errors import SettingError
from ...core.settings import Setting, Values
from ...io import open_recording
from ...pipelines.inputs import camera_info_of
from ...pipelines.merging import asks_for_merger
from ...pipelines.outputs import objects
from ...pipelines.parameters.nodes import (
    CLUSTERER,
    DECLARED,
    DETECTOR,
    MAPPER,
    MERGER,
    PIPELINE,
    POSE,
    SEGMENTER,
    SOBEL,
)
from ...pipelines.settings import ViewSettings
from ...wire import types
from ..process import EXIT_CUDA_LOST
from .cameras import CameraTopics, several_cameras
from .node_settings import LaunchSettings
from .transport import config_file, transport_environment

_RESTARTS = 3
_INPUTS = DECLARED[MERGER]["inputs"]

# The others are empty by default, which leaves the choice to the parameter file and then to the node.
_DEFAULTS = {"use_composition": "true"}
_COMMON = {
    "device": "auto, cuda or cpu.",
    "precision": "fp16 or fp32.",
    "track": "true gives objects and people ids that last.",
    "target_frame": "A frame with z up, for ground, crops, boxes and people.",
    "tracking_frame": "A fixed frame, such as odom, for velocities over ground.",
    "autostart": "false leaves configuring and activating to a lifecycle manager.",
    "params_file": "A parameter file; see config/ for examples.",
    "namespace": "Of all nodes and their relative topics.",
    "bag": "Replay this bag, KITTI folder or folder of pictures; scene is the built-in one.",
    "rviz": "true starts RViz.",
    "use_sim_time": "true takes the time from /clock.",
    "use_composition": "true runs the nodes in one process, and false each in its own.",
}
_LIDAR = {
    "preset": "road, offroad or indoor: settings for whole objects, which params_file overrides.",
    "points": "The range sensor's topic, or several with commas; by default points, or the bag's only cloud.",
    "map": "true starts obstacle_mapper, for Nav2; by default, several points topics do.",
    "merge": "true starts cloud_merger; by default, several points topics, map or fixed_frame do.",
    "fixed_frame": "A fixed frame, such as odom, for deskewing.",
    "ego_box": "The robot's own body in target_frame: min x, y, z, then max x, y, z.",
    "lidar_model": "A RangeNet++ model folder; without one the ground is found by geometry.",
    "floor_height": "The z of the floor under the robot, in target_frame or else the cloud's frame.",
    "camera_detections": "Detection2DArray topics that name the objects; detector_model adds its own.",
    "camera_infos": "Their CameraInfo topics; by default camera_info beside each.",
    "fused": "true runs segmenter and clusterer as one node.",
}
_CAMERA = {
    "image": "The image topic, or several with commas; by default image, or the bag's only one.",
    "detector_model": "An ONNX file, an engine or hf://owner/repo/file; without one, no objects.",
    "pose_model": "An ONNX file, an engine or hf://owner/repo/file; without one, no poses.",
    "transport": "raw or compressed.",
    "depth": "The topic of depth images registered to the pictures, one for each camera; by default depth.",
    "camera_info": "The pictures' CameraInfo topic, one for each camera; by default camera_info.",
}


def describe(lidar: bool = False, camera: bool = False) -> LaunchDescription:
    arguments = (_LIDAR if lidar else {}) | (_CAMERA if camera else {}) | _COMMON

    def start(context: LaunchContext) -> list[Any]:
        given = {
            name: context.launch_configurations[name]
            for name in arguments
            if context.launch_configurations[name]
        }
        pushed = context.launch_configurations.get("ros_namespace") or "/"  # by a launch file around ours
        return _Launch(given, posixpath.normpath(posixpath.join(pushed, given.get("namespace", "")))).actions(
            lidar, camera
        )

    declarations = [
        DeclareLaunchArgument(name, default_value=_DEFAULTS.get(name, ""), description=text)
        for name, text in arguments.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=start)])


class _Launch:
    def __init__(self, given: dict[str, str], namespace: str) -> None:
        self._recorded = open_recording(given["bag"]).topics if "bag" in given else {}
        if self._recorded_as("CompressedImage") and not self._recorded_as("Image"):
            given = {"transport": "compressed"} | given
        images, depths, infos = (_listed(given.get(name, "")) for name in ("image", "depth", "camera_info"))
        is_single = max(len(images), len(depths), len(infos)) <= 1
        self._cameras = [] if is_single else several_cameras(images, depths, infos, namespace)
        self._given, self._namespace = given, namespace
        self._settings = LaunchSettings(given, [camera.namespace for camera in self._cameras])
        self._actions: list[Any] = []
        self._inputs: dict[str, str] = {}
        self._detectors: dict[str, str] = {}  # their topics, and those of their camera info
        self._nodes: dict[str, dict[str, str]] = {}  # each one's remappings, by [camera/]node

    def actions(self, lidar: bool, camera: bool) -> list[Any]:
        if lidar:
            self._start_lidar()
        if camera:
            self._start_camera()
        self._connect_detectors()
        self._actions += self._processes_of_nodes()
        if "bag" in self._given:
            parameters = (
                {"wait_for": tuple(self._nodes)}
                | self._settings.of("player")
                | {"source": self._given["bag"]}
            )
            # A bag's topics keep their names; those of folders and the scene follow the arguments.
            remappings = {name: topic for name, topic in self._inputs.items() if name in self._recorded}
            self._actions.append(self._process("player", remappings, name="player", parameters=parameters))
        if self._flag("rviz"):
            self._actions.append(
                Node(
                    package="rviz2",
                    executable="rviz2",
                    arguments=["-d", str(config_file("perception.rviz"))],
                    **self._context(),
                )
            )
        return self._actions

    def _start_lidar(self) -> None:
        sensors = self._sensors()
        maps = self._flag("map", default=len(sensors) > 1)
        points = self._start_merger(sensors) if self._needs_merger(sensors, maps) else {"points": sensors[0]}
        segmented = {f"~/{name}": f"lidar/{name}" for name in ("obstacles", "range_image")}
        clustered = {f"~/{name}": f"lidar/{name}" for name in objects.TOPICS}
        if self._flag("fused") and maps:
            self._actions.append(
                LogInfo(msg="fused is ignored, since the mapper reads the segmenter's topic")
            )
        if self._flag("fused") and not maps:
            self._start(PIPELINE, points | segmented | clustered)
        else:
            self._start(SEGMENTER, points | segmented)
            self._start(CLUSTERER, {"points": f"{SEGMENTER}/points"} | clustered)
        if maps:
            self._start(MAPPER, {"points": f"{SEGMENTER}/points"})

    def _sensors(self) -> tuple[str, ...]:
        """The argument's topics, or else the parameter file's, or else the bag's."""
        written = self._settings.of(MERGER).get("inputs", _INPUTS.default)
        if "points" not in self._given and written != _INPUTS.default:
            return written
        return _INPUTS.check(self._input("points", "PointCloud2")["points"])

    def _needs_merger(self, sensors: tuple[str, ...], maps: bool) -> bool:
        if len(sensors) > 1:
            if not self._flag("merge", default=True):
                raise SettingError("several points topics need the merger; leave merge:= out")
            return True
        kinds = {kind for topic, kind in self._recorded.items() if topic.strip("/") == sensors[0].strip("/")}
        is_asked = asks_for_merger(Values(self._settings.of(MERGER)))
        return self._flag("merge", default=maps or is_asked or bool(kinds - {types.CLOUD}))

    def _start_merger(self, sensors: tuple[str, ...]) -> dict[str, str]:
        """Returns the remapping that reads its cloud."""
        self._settings.override(MERGER, inputs=sensors)
        self._inputs["points"] = sensors[0]
        self._start(MERGER, {})
        return {"points": f"{MERGER}/points"}

    def _start_camera(self) -> None:
        for camera in self._cameras or [self._only_camera()]:
            for node in SOBEL, DETECTOR, POSE:
                path = posixpath.join(camera.namespace, node)
                if camera.image.endswith("/compressed"):
                    self._settings.override(path, transport="compressed")
                if node == SOBEL or self._settings.of(path).get("model"):
                    for_depth = {"depth": camera.depth, "camera_info": camera.camera_info}
                    self._start(path, {"image": camera.image} | (for_depth if node == POSE else {}))
                    if node == DETECTOR:
                        self._detectors[f"{path}/detections"] = self._info_of(camera)
        if not any(path.endswith(POSE) for path in self._nodes):
            hint = "give pose_model:=FILE.onnx" + ", or detector_model for objects" * (
                "detector_model" not in self._given
            )
            self._actions.append(LogInfo(msg=f"pose_detector is not started, since it has no model; {hint}"))

    def _info_of(self, camera: CameraTopics) -> str:
        if self._cameras or "camera_info" in self._given:
            return camera.camera_info
        recorded = self._recorded_as("CameraInfo")
        return recorded[0] if len(recorded) == 1 else camera_info_of(camera.image)

    def _connect_detectors(self) -> None:
        """They name the lidar's objects, beside those that the settings have."""
        for node in self._nodes.keys() & {CLUSTERER, PIPELINE} if self._detectors else ():
            cameras = self._detectors | Values(self._settings.of(node)).get(ViewSettings).topics
            self._settings.override(
                node, camera_detections=tuple(cameras), camera_infos=tuple(cameras.values())
            )

    def _only_camera(self) -> CameraTopics:
        compressed = self._settings.of(SOBEL).get("transport") == "compressed"
        image = self._input("image", "CompressedImage" if compressed else "Image")
        for_depth = {name: self._given.get(name, name) for name in ("depth", "camera_info")}
        if self._settings.of(POSE).get("model"):
            self._inputs |= for_depth
        return CameraTopics("", **image, **for_depth)

    def _input(self, name: str, kind: str) -> dict[str, str]:
        recorded = [topic for topic in self._recorded_as(kind) if topic != self._given.get("depth", "depth")]
        self._inputs[name] = self._given.get(name) or (recorded[0] if len(recorded) == 1 else name)
        if len(recorded) > 1 and name not in self._given:
            self._actions.append(
                LogInfo(msg=f"the bag has several {kind} topics; give {name}:= one of {', '.join(recorded)}")
            )
        return {name: self._inputs[name]}

    def _recorded_as(self, kind: str) -> list[str]:
        return [topic for topic, recorded in self._recorded.items() if recorded == f"sensor_msgs/msg/{kind}"]

    def _start(self, name: str, remappings: dict[str, str]) -> None:
        self._nodes[name] = remappings

    def _processes_of_nodes(self) -> list[Node]:
        settings = {name: self._settings.of(name) for name in self._nodes}
        if len(self._nodes) == 1 or not self._flag("use_composition", default=True):
            return [
                self._process(path, remappings, name=posixpath.basename(path), parameters=settings[path])
                for path, remappings in self._nodes.items()
            ]
        # launch_ros gives a process's parameters to all its nodes, but a remapping may name its node.
        remappings = {
            f"{name}:{old}": new
            for name, own in self._nodes.items()
            for old, new in own.items()
            if "/" not in name
        }
        # The nodes of several cameras have the same names, so theirs go as arguments.
        paths = {name: posixpath.join(self._namespace, name) if "/" in name else name for name in self._nodes}
        of_cameras = {paths[name]: own for name, own in self._nodes.items() if "/" in name}
        values = {
            paths[name]: {key: _spelt_for_ros(value) for key, value in own.items()}
            for name, own in settings.items()
        }
        arguments = [
            *values,
            "--parameters",
            json.dumps(values, default=str),
            "--remappings",
            json.dumps(of_cameras),
        ]
        return [self._process("container", remappings, arguments=arguments)]

    def _process(
        self,
        path: str,
        remappings: dict[str, str],
        name: str | None = None,
        parameters: dict[str, Any] | None = None,
        arguments: list[str] | None = None,
    ) -> Node:
        camera, executable = posixpath.split(path)

        def start(restarts: int) -> Node:
            def on_exit(event: Any, context: LaunchContext) -> list[Any]:
                if event.returncode != EXIT_CUDA_LOST or not restarts or context.is_shutdown:
                    return []
                return [LogInfo(msg=f"{executable} lost CUDA and starts again"), start(restarts - 1)]

            context = self._context(camera)
            context["parameters"].insert(
                0, {key: _as_parameter(value) for key, value in (parameters or {}).items()}
            )
            return Node(
                package="gpu_perception",
                executable=executable,
                name=name,
                arguments=arguments,
                remappings=list(remappings.items()),
                on_exit=on_exit,
                output="screen",
                **context,
            )

        return start(_RESTARTS)

    def _context(self, camera: str = "") -> dict[str, Any]:
        sim_time = [{"use_sim_time": self._flag("use_sim_time")}] if "use_sim_time" in self._given else []
        return {
            "namespace": posixpath.join(self._namespace, camera) if camera else self._given.get("namespace"),
            "parameters": sim_time,
            "additional_env": transport_environment(),
        }

    def _flag(self, name: str, default: bool = False) -> bool:
        return Setting(name, bool).check(self._given.get(name, default))


def _listed(text: str) -> list[str]:
    """A place may be left empty, for a camera without depth."""
    return [topic.strip(" '\"") for topic in text.strip("[], ").split(",")] if text else []


def _spelt_for_ros(value: Any) -> Any:
    """A parameter cannot be an empty list."""
    return "[]" if value == () else value


def _as_parameter(value: Any) -> Any:
    """launch_ros would read text as YAML."""
    value = _spelt_for_ros(value)
    if isinstance(value, tuple) and isinstance(value[0], str):
        value = ",".join(value)
    return ParameterValue(value, value_type=str) if isinstance(value, str) else value
