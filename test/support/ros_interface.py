"""The facts of interface.py that need ROS. The nodes are started and asked."""

import os

from launch.actions import DeclareLaunchArgument
from launch.launch_description_sources import get_launch_description_from_python_launch_file
from rcl_interfaces.srv import GetParameters, ListParameters
from rclpy.parameter import parameter_value_to_python
from sensor_msgs.msg import Image, PointCloud2

from . import data, models
from .interface import RELEASED
from .ros import Robot, cloud_message, image_message, share

_CLOUD = "sensor_msgs/msg/PointCloud2"
_LIDAR_NODES = "lidar_segmenter", "euclidean_clusterer", "lidar_pipeline"
_CAMERA_NODES = "pose_detector", "sobel_filter", "brightness_filter"
_OF_ROS = "qos_overrides.", "start_type_description_service", "/parameter_events", "/rosout"


def launch_facts(_folder):
    for path in (share().parents[1] / "lib/gpu_perception").iterdir():
        yield from [f"{path.name} is an executable"] * os.access(path, os.X_OK)
    yield from (f"config has {path.name}" for path in (share() / "config").iterdir())
    for path in (share() / "launch").glob("*.launch.py"):
        for action in get_launch_description_from_python_launch_file(str(path)).entities:
            if isinstance(action, DeclareLaunchArgument):
                default = "".join(part.text for part in action.default_value)
                yield f"{path.name} takes {action.name}={default!r}"
    with Robot() as robot:  # fused is no argument any more, but launch lines still have it
        robot.launch("lidar", fused=True, params_file=RELEASED / "lidar.yaml")
        for node in _LIDAR_NODES[:2]:
            yield from (f"once launched, {fact}" for fact in _topics(robot, node))


def node_facts(folder):
    model = {"model": models.one_person(folder)[1], "layout": "end2end"}
    for node in *_LIDAR_NODES, *_CAMERA_NODES:
        given = model if node == "pose_detector" else {}
        with Robot() as robot:
            robot.run(node, **given)
            yield from _topics(robot, node)
            yield from _fields(robot, node)
            yield from _parameters(robot, node, without=given)
    with Robot() as robot:
        robot.run("player")
        yield from _parameters(robot, "player")


def _topics(robot, node):
    robot.status(node, lambda status: status["state"] == "active")
    probe, namespace = robot.node, robot.namespace
    robot.until(lambda: (node, namespace) in probe.get_node_names_and_namespaces())
    robot.spin(1)  # for discovery to bring the rest
    for verb, topics in {
        "publishes": probe.get_publisher_names_and_types_by_node(node, namespace),
        "reads": probe.get_subscriber_names_and_types_by_node(node, namespace),
    }.items():
        for topic, (kind,) in topics:
            if not topic.startswith(_OF_ROS):
                yield f"{node} {verb} {topic.removeprefix(namespace + '/')} as {kind}"


def _fields(robot, node):
    published = robot.node.get_publisher_names_and_types_by_node(node, robot.namespace)
    topics = [topic for topic, kinds in published if kinds == [_CLOUD]]
    topics = [topic for topic in topics if not topic.endswith("pose_detector/tracks")]  # it needs depth
    inboxes = [robot.listen(topic, PointCloud2) for topic in topics]
    if node in _LIDAR_NODES:
        robot.exchange(robot.publisher("points", PointCloud2), cloud_message(data.small_street()), *inboxes)
    elif topics:
        robot.exchange(robot.publisher("image", Image), image_message(data.noise(64, 64, 3)), *inboxes)
    for topic, inbox in zip(topics, inboxes, strict=True):
        name = topic.removeprefix(robot.namespace + "/")
        yield from (f"{name} has {f.name} of type {f.datatype} at {f.offset}" for f in inbox[-1].fields)


def _parameters(robot, node, without=()):
    names = robot.call(f"{node}/list_parameters", ListParameters).result.names
    values = robot.call(f"{node}/get_parameters", GetParameters, names=names).values
    for name, value in zip(names, values, strict=True):
        if not name.startswith(_OF_ROS):
            yield f"{node} has {name}" + ("" if name in without else f"={parameter_value_to_python(value)!r}")
