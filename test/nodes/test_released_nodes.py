"""The part of the released interface that needs ROS."""

import pytest
from ruamel.yaml import YAML
from support import interface, models, ros_interface

from gpu_perception.ros.launching.node_settings import LaunchSettings

FILES = {
    "lidar_segmenter": "lidar.yaml",
    "euclidean_clusterer": "lidar.yaml",
    "lidar_pipeline": "lidar.yaml",
    "pose_detector": "camera.yaml",
    "sobel_filter": "camera.yaml",
    "brightness_filter": "camera.yaml",
}


def test_executables_launch_arguments_and_launched_topics(tmp_path):
    assert interface.missing("launch", ros_interface.launch_facts(tmp_path)) == []


def test_parameters_topics_and_fields(tmp_path):
    assert interface.missing("node", ros_interface.node_facts(tmp_path)) == []


@pytest.mark.parametrize("node", FILES)
def test_the_launch_files_read_the_released_parameter_files_whole(node):
    path = interface.RELEASED / FILES[node]
    sections = YAML(typ="safe").load(path)
    names = ("lidar_segmenter", "euclidean_clusterer") if node == "lidar_pipeline" else (node,)
    written = {key: value for name in names for key, value in sections[name]["ros__parameters"].items()}
    read = LaunchSettings({"params_file": str(path)}).of(node)
    assert {key: list(read[key]) if isinstance(read[key], tuple) else read[key] for key in written} == written


@pytest.mark.parametrize("node", FILES)
def test_the_nodes_start_with_the_released_parameter_files(robot, tmp_path, node):
    model = {"model": models.one_person(tmp_path)[1], "layout": "end2end"} if node == "pose_detector" else {}
    overrides = [word for key, value in model.items() for word in ("-p", f"{node}:{key}:={value}")]
    # Outside a launch file, a section's bare name holds only in the root namespace.
    process = robot.run(node, "--params-file", interface.RELEASED / FILES[node], *overrides, namespace="/")
    robot.until(lambda: "ready on" in process.output)
    assert "ignoring" not in process.output
