"""Starts a node for each step of the wiring that runs, on the topics that the arguments or the bag give."""

import posixpath
from collections.abc import Sequence
from typing import Any

from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction
from launch.logging import get_logger

from launch import LaunchContext, LaunchDescription

from ...core.settings import Values
from ...io import open_recording
from ...io.bags import BagRecording
from ...pipelines.discovery import looks_along_z, range_topics, robot_frame_of
from ...pipelines.inputs import camera_info_of
from ...pipelines.parameters import DECLARED
from ...pipelines.settings import ViewSettings
from ...pipelines.steps import Request, Step, running
from ...pipelines.wiring import DETECTOR, LIDAR, MAPPER, MERGER, POSE, SOBEL, STEPS
from ...wire import types
from . import arguments
from .cameras import CameraTopics, several_cameras
from .interrupts import leave_sigint_to_launch
from .node_settings import LaunchSettings
from .processes import Launched, Processes

_INPUTS = DECLARED[MERGER.name]["inputs"]


def describe(lidar: Sequence[Step] = (), camera: Sequence[Step] = ()) -> LaunchDescription:
    declared = (arguments.LIDAR if lidar else {}) | (arguments.CAMERA if camera else {}) | arguments.COMMON

    def start(context: LaunchContext) -> list[Any]:
        leave_sigint_to_launch(context)
        written = context.launch_configurations
        given = {name: written[name] for name in declared if written[name]}
        pushed = written.get("ros_namespace") or "/"  # by a launch file around ours
        namespace = posixpath.normpath(posixpath.join(pushed, given.get("namespace", "")))
        return _Launch(given, namespace, {name for name in written if written[name]}).actions(lidar, camera)

    declarations = [
        DeclareLaunchArgument(name, default_value=arguments.DEFAULTS.get(name, ""), description=text)
        for name, text in declared.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=start)])


class _Launch:
    def __init__(self, given: dict[str, str], namespace: str, written: set[str]) -> None:
        """`written` names all arguments of the launch line, and `given` has those that we declare."""
        self._written = written
        self._recording = open_recording(given["bag"]) if "bag" in given else None
        self._recorded = self._recording.topics if self._recording else {}
        if self._recorded_as(types.COMPRESSED_IMAGE) and not self._recorded_as(types.IMAGE):
            given = {"transport": "compressed"} | given
        images, depths, infos = (_listed(given.get(name, "")) for name in ("image", "depth", "camera_info"))
        is_single = max(len(images), len(depths), len(infos)) <= 1
        self._cameras = [] if is_single else several_cameras(images, depths, infos, namespace)
        self._given = given
        self._processes = Processes(given, namespace)
        self._settings = LaunchSettings(given, [camera.namespace for camera in self._cameras])
        self._notes: list[str] = []
        self._lidar_defaults: dict[str, Any] = {}
        self._inputs: dict[str, str] = {}  # the topic of each, for the player
        self._detections: dict[Step, dict[str, str]] = {}  # each camera's topic, and its camera info's

    def actions(self, lidar: Sequence[Step], camera: Sequence[Step]) -> list[Any]:
        camera_nodes = self._camera_nodes(camera) if camera else []
        lidar_nodes = self._lidar_nodes(lidar) if lidar else []
        nodes = lidar_nodes + camera_nodes
        self._warn_of_idle_arguments(nodes)
        actions = [LogInfo(msg=note) for note in self._notes] + self._processes.of(lidar_nodes, camera_nodes)
        if "bag" in self._given:
            actions.append(self._processes.alone(self._player(nodes)))
        if arguments.flag(self._given, "rviz"):
            actions.append(self._processes.rviz())
        return actions

    def _warn_of_idle_arguments(self, nodes: list[Launched]) -> None:
        """ros2 launch takes any name without a word."""
        started = {node.path.rpartition("/")[2] for node in nodes}
        for name in sorted(self._written - {"scan_matching"}):  # its effect may be that no node runs
            owners = [step.name for step in STEPS if name in DECLARED[step.name]]
            if owners and name not in self._given:
                remedy = f"set it in a params_file, under {owners[0]}"
            elif owners and started.isdisjoint(owners):
                remedy = f"it is for {owners[0]}, which is not started"
                remedy += "; add map:=true" if owners[0] == MAPPER.name else ""
            else:
                continue
            get_logger(__package__).warning(f"the launch argument {name} has no effect: {remedy}")

    def _lidar_nodes(self, wing: Sequence[Step]) -> list[Launched]:
        sensors = self._sensors()
        bag = self._recording
        if isinstance(bag, BagRecording) and sensors[0] in bag.topics and looks_along_z(bag, sensors[0]):
            self._lidar_defaults["target_frame"] = robot_frame_of(bag, sensors[0]) or ""
        recorded = {topic.strip("/"): kind for topic, kind in self._recorded.items()}
        request = Request(
            lambda step: Values(self._settings.of(step.name)),
            {
                one.switch: arguments.flag(self._given, one.switch)
                for one in wing
                if one.switch in self._given
            },
            [recorded.get(topic.strip("/"), types.CLOUD) for topic in sensors],
            live=True,
        )
        steps = running(wing, request)
        return [self._lidar_node(step, steps, sensors) for step in steps]

    def _lidar_node(self, step: Step, steps: list[Step], sensors: tuple[str, ...]) -> Launched:
        source = step.source_among(steps)
        parameters = self._lidar_defaults | self._settings.of(step.name)
        parameters |= step.inherited(parameters, [self._settings.of(one.name) for one in LIDAR])
        remappings = {f"~/{name}": f"lidar/{name}" for name in step.lidar_topics}
        if step is MERGER:
            parameters["inputs"] = sensors
        else:
            remappings["points"] = f"{source.name}/points" if source else sensors[0]
        parameters |= {
            f"{name}_topic": f"{one.name}/{name}" for name, one in step.links.items() if one in steps
        }
        for asker in (one for one in steps if step in (*one.upstream, one)):
            asked = asker.asks(Values(self._settings.of(asker.name)))
            parameters = {name: asked[name] for name in asked.keys() & DECLARED[step.name]} | parameters
        if step.named_by in self._detections:
            cameras = self._detections[step.named_by] | Values(parameters).get(ViewSettings).topics
            parameters |= {"camera_detections": tuple(cameras), "camera_infos": tuple(cameras.values())}
        return Launched(step.name, parameters, remappings)

    def _sensors(self) -> tuple[str, ...]:
        """The argument's topics, or else the parameter file's, or else the bag's."""
        sensors = self._settings.of(MERGER.name).get("inputs", _INPUTS.default)
        if "points" in self._given or sensors == _INPUTS.default:
            sensors = _INPUTS.check(
                self._topic("points", range_topics(self._recording) if self._recording else [])
            )
        self._inputs["points"] = sensors[0]
        return sensors

    def _camera_nodes(self, wing: Sequence[Step]) -> list[Launched]:
        nodes = [node for camera in self._cameras or [self._only_camera()] for node in self._of(camera, wing)]
        if not any(node.path.endswith(POSE.name) for node in nodes):
            note = f"{POSE.name} is not started, since it has no model; give pose_model:=FILE.onnx"
            has_detector = DETECTOR.model_argument in self._given
            self._notes.append(note if has_detector else f"{note}, or detector_model for objects")
        return nodes

    def _of(self, camera: CameraTopics, wing: Sequence[Step]) -> list[Launched]:
        paths = {step: posixpath.join(camera.namespace, step.name) for step in wing}
        nodes = []
        for step in running(wing, Request(lambda step: Values(self._settings.of(paths[step])), live=True)):
            parameters = self._settings.of(paths[step])
            if camera.image.endswith("/compressed"):
                parameters["transport"] = "compressed"
            inputs = step.pipeline.INPUT, *step.pipeline.SIDE_INPUTS
            nodes.append(
                Launched(paths[step], parameters, {one.name: getattr(camera, one.name) for one in inputs})
            )
            if "detections" in step.pipeline.OUTPUTS:
                self._detections.setdefault(step, {})[f"{paths[step]}/detections"] = self._info_of(camera)
        return nodes

    def _info_of(self, camera: CameraTopics) -> str:
        if self._cameras or "camera_info" in self._given:
            return camera.camera_info
        recorded = self._recorded_as(types.CAMERA_INFO)
        return recorded[0] if len(recorded) == 1 else camera_info_of(camera.image)

    def _only_camera(self) -> CameraTopics:
        is_compressed = self._settings.of(SOBEL.name).get("transport") == "compressed"
        images = self._recorded_as(types.COMPRESSED_IMAGE if is_compressed else types.IMAGE)
        self._inputs["image"] = self._topic(
            "image", [one for one in images if one != self._given.get("depth", "depth")]
        )
        for_depth = {name: self._given.get(name, name) for name in ("depth", "camera_info")}
        if self._settings.of(POSE.name).get("model"):
            self._inputs |= for_depth
        return CameraTopics("", self._inputs["image"], **for_depth)

    def _topic(self, name: str, recorded: list[str]) -> str:
        """The argument's, or else the only one of those in the bag."""
        if name in self._given:
            return self._given[name]
        if len(recorded) > 1:
            what = self._recorded[recorded[0]].rpartition("/")[2]
            self._notes.append(
                f"the bag has several {what} topics; give {name}:= one of {', '.join(recorded)}"
            )
        return recorded[0] if len(recorded) == 1 else name

    def _recorded_as(self, kind: str) -> list[str]:
        return [topic for topic, recorded in self._recorded.items() if recorded == kind]

    def _player(self, nodes: list[Launched]) -> Launched:
        parameters = {"wait_for": tuple(node.path for node in nodes)} | self._settings.of("player")
        # A bag's topics keep their names; those of folders and the scene follow the arguments.
        remappings = {name: topic for name, topic in self._inputs.items() if name in self._recorded}
        return Launched("player", parameters | {"source": self._given["bag"]}, remappings)


def _listed(text: str) -> list[str]:
    """A place may be left empty, for a camera without depth."""
    return [topic.strip(" '\"") for topic in text.strip("[], ").split(",")] if text else []
