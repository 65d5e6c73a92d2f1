"""The bags that the command writes, against ROS's own definitions and the nodes' messages."""

import json
import operator
from pathlib import Path

import pytest
from ament_index_python.packages import get_package_share_directory
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.serialization import deserialize_message
from rosbags.rosbag2 import Reader
from rosidl_runtime_py.utilities import get_message
from sensor_msgs_py.point_cloud2 import read_points
from support import bags, models
from support.command import run

from gpu_perception import Cloud
from gpu_perception.io import scene
from gpu_perception.io.message_types import type_store
from gpu_perception.wire import Header, types
from gpu_perception.wire.sensor import encode_cloud


@pytest.mark.distro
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
    assert [len(own) for topic, own in messages.items() if topic.startswith("/lidar/")] == [2] * 7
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


def scans_on_the_move(folder, prefix):
    rows = [
        bags.transform_row("/tf_static", 0.5, f"{prefix}base", f"{prefix}lidar", (0, 0, 1.73), (0, 0, 0, 1))
    ]
    for frame in range(9):  # odometry falls between the scans
        place = 0.2 * frame - 0.1, 0, 0
        rows.append(
            bags.transform_row(
                "/tf", 0.95 + frame / 10, f"{prefix}odom", f"{prefix}base", place, (0, 0, 0, 1)
            )
        )
    for frame in range(8):
        bodies = scene.car(9 - 0.2 * frame, -4, 0.4), scene.car(6 - 0.2 * frame, 4, speed=3)
        cloud = Cloud.from_array(scene.cast(frame / 10, bodies, 32, 512).points)
        raw = encode_cloud(Header.at(10**9 + frame * 10**8, f"{prefix}lidar"), cloud)
        rows.append(("/points", types.CLOUD, 2 + frame / 10, raw))
    return bags.write(folder, rows)


def raw_messages(path):
    with Reader(path) as bag:
        return [(one.topic, get_message(one.msgtype), raw) for one, _, raw in bag.messages()]


@pytest.mark.parametrize("command", ["cluster", "pose"])
def test_the_nodes_publish_what_the_command_writes(robot, network_device, tmp_path, command):
    prefix, file = f"{robot.namespace[1:]}_", tmp_path / "p.yaml"
    shared = {"device": network_device, "track": True}
    if command == "cluster":
        path, main, flags = scans_on_the_move(tmp_path, prefix), "/points", ["--preset", "road"]
        shared |= {"target_frame": f"{prefix}base", "tracking_frame": f"{prefix}odom"}
        launch = {"name": "lidar", "preset": "road"}
    else:
        path, main, flags = bags.with_depth(tmp_path), "/colour", ["--depth", "/depth"]
        shared |= {"model": str(models.one_person(tmp_path)[1]), "layout": "end2end"}
        launch = {"name": "camera", "image": "colour", "camera_info": "info"}
    file.write_text(json.dumps({"/**": {"ros__parameters": shared}}))
    run(command, path, "-o", tmp_path, "--params-file", file, *flags)
    written = [message for message in raw_messages(tmp_path / f"drive_{command}") if "/tf" not in message[0]]

    process = robot.launch(params_file=file, **launch)
    nodes = ["lidar_segmenter", "euclidean_clusterer"] if command == "cluster" else ["pose_detector"]
    robot.until(lambda: all(f"{node}]: ready on" in process.output for node in nodes))
    inboxes = {
        topic: robot.listen(topic[1:], kind, raw=True) for topic, kind in dict(m[:2] for m in written).items()
    }
    inputs, latched = raw_messages(path), QoSProfile(depth=20, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    publishers = {
        topic: robot.publisher(topic if "/tf" in topic else topic[1:], kind, latched)
        for topic, kind in dict(message[:2] for message in inputs).items()
    }
    robot.spin(3)  # a frame cannot be sent twice, since it would be tracked twice
    for topic, _, raw in sorted(inputs, key=lambda message: message[0] == main):
        before = [len(inbox) for inbox in inboxes.values()]
        publishers[topic].publish(raw)
        robot.spin(0.1)
        robot.until(lambda: topic != main or all(map(operator.gt, map(len, inboxes.values()), before)))  # noqa: B023

    assert len(inboxes) == {"cluster": 7, "pose": 6}[command]
    for topic, kind, raw in written:
        # As text, where NaN equals NaN.
        assert str(deserialize_message(inboxes[topic].pop(0), kind)) == str(deserialize_message(raw, kind)), (
            topic
        )
