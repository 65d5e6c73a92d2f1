"""The bags that the command writes, against ROS's own definitions."""

import json
from pathlib import Path

import pytest
from ament_index_python.packages import get_package_share_directory
from rclpy.serialization import deserialize_message
from rosbags.rosbag2 import Reader
from rosidl_runtime_py.utilities import get_message
from sensor_msgs_py.point_cloud2 import read_points
from support.command import run

from gpu_perception.io.message_types import type_store
from gpu_perception.wire import types


def test_rclpy_reads_what_becomes_of_the_ouster_recording(device, assets, tmp_path):
    run("cluster", assets / "data/ouster/os1-driver-ros1.mcap", "-o", tmp_path, "--track", "--device", device)
    messages = {}
    with Reader(tmp_path / "os1-driver-ros1_cluster") as bag:
        for connection, _, raw in bag.messages():
            messages.setdefault(connection.topic, []).append(
                deserialize_message(raw, get_message(connection.msgtype))
            )
        (static,) = (one for one in bag.connections if one.topic == "/tf_static")
    assert static.ext.offered_qos_profiles[0].durability.name == "TRANSIENT_LOCAL"
    assert [len(own) for topic, own in messages.items() if topic.startswith("/lidar/")] == [2] * 6
    for cloud, objects in zip(messages["/lidar/points"], messages["/lidar/detections"], strict=True):
        assert (cloud.height, cloud.header) == (64, objects.header)
        assert read_points(cloud)["cluster"].max() + 1 == len(objects.detections) > 0


@pytest.mark.parametrize("name", [types.DETECTIONS_2D, types.DETECTIONS_3D, types.MARKERS, types.CLOUD])
def test_our_definitions_have_the_hashes_of_the_real_ones(name):
    package, _, file = name.partition("/")
    description = Path(get_package_share_directory(package)) / f"{file}.json"
    if not description.exists():
        pytest.skip("this ROS 2 has no type hashes")
    hashes = {
        one["type_name"]: one["hash_string"] for one in json.loads(description.read_text())["type_hashes"]
    }
    assert type_store().hash_rihs01(name) == hashes[name]
