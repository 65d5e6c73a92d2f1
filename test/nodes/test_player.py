import cv2
import numpy as np
import pytest
from rclpy.serialization import deserialize_message, serialize_message
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image, PointCloud2
from support import bags, data
from support.ros import cloud_message, pixels
from vision_msgs.msg import Detection3DArray

from gpu_perception import FrameError
from gpu_perception.io import open_recording

pytestmark = pytest.mark.distro

CLOUD = "sensor_msgs/msg/PointCloud2"


def write_bag(folder, kind, topic="/os/points"):
    """Three scans, a tenth of a second apart. Returns the path and the messages."""
    messages = [cloud_message(data.small_street()[i:]) for i in range(3)]
    for i, message in enumerate(messages):
        message.header.stamp.sec, message.header.stamp.nanosec = 50, i * 10**8
    rows = [(topic, CLOUD, 50 + i / 10, serialize_message(message)) for i, message in enumerate(messages)]
    return bags.write(folder, rows, kind), messages


@pytest.mark.parametrize("kind", ["MCAP", "SQLITE3", "ros1"])
def test_bags_by_folder_or_by_file(tmp_path, kind):
    path, messages = write_bag(tmp_path, kind)
    for source in path, *path.glob("drive*"):
        recording = open_recording(str(source))
        assert recording.topics == {"/os/points": CLOUD}
        assert [deserialize_message(message.data, PointCloud2) for message in recording] == messages
    source.write_bytes(source.read_bytes()[:5000])
    with pytest.raises(FrameError, match="cannot read the bag"):
        list(open_recording(str(source)))


def test_an_ouster_recording_converted_from_ros_1(assets):
    recording = open_recording(str(assets / "data/ouster/os1-driver-ros1.mcap"))
    clouds = [
        deserialize_message(m.data, PointCloud2) for m in recording if m.topic == "/os1_cloud_node/points"
    ]
    assert [(cloud.header.frame_id, cloud.height, cloud.point_step) for cloud in clouds] == [
        ("os1_lidar", 64, 48)
    ] * 2
    assert recording.topics["/tf_static"] == "tf2_msgs/msg/TFMessage"


def test_a_folder_plays_in_natural_order_and_skips_bad_files(tmp_path, caplog):
    (tmp_path / "velodyne").mkdir()
    for number in 10, 2:
        np.ones((number, 4), np.float32).tofile(tmp_path / f"velodyne/{number}.bin")
        (tmp_path / f"été {number}.PNG").write_bytes(
            cv2.imencode(".png", np.full((2, 2), number, np.uint8))[1]
        )
    (tmp_path / "velodyne/30.bin").write_bytes(bytes(17))
    (tmp_path / "notes.txt").touch()
    messages = list(open_recording(str(tmp_path), fps=4))
    assert [(m.topic, m.time / 1e9) for m in messages] == [
        ("points", 1),
        ("image", 1),
        ("points", 1.25),
        ("image", 1.25),
    ]
    assert [deserialize_message(m.data, PointCloud2).width for m in messages[::2]] == [2, 10]
    assert [pixels(deserialize_message(m.data, Image))[0, 0] for m in messages[1::2]] == [2, 10]
    assert "30.bin: its 17 bytes" in caplog.text


def test_a_looping_bag_feeds_the_launched_nodes_on_simulated_time(robot, tmp_path):
    path, _ = write_bag(tmp_path, "MCAP", f"{robot.namespace}/os/points")
    (tmp_path / "p.yaml").write_text(
        "player: {ros__parameters: {loop: true, rate: 0.5}}\n/**: {ros__parameters: {queue_size: 9}}"
    )
    clock = robot.listen("/clock", Clock, wait=False)
    inbox = robot.listen("lidar/detections", Detection3DArray, wait=False)
    robot.launch("lidar", bag=path, params_file=tmp_path / "p.yaml", use_sim_time=True, device="cpu")
    robot.until(lambda: len(inbox) >= 9)
    assert "0120120" in "".join(str(message.header.stamp.nanosec // 10**8) for message in inbox)
    assert all(message.detections for message in inbox)
    assert 50 in {tick.clock.sec for tick in clock}
    assert robot.get("euclidean_clusterer", "use_sim_time").bool_value


def test_a_subscriber_that_is_found_late_gets_the_start_of_the_bag(robot, tmp_path):
    topic = f"{robot.namespace}/os/points"
    path, messages = write_bag(tmp_path, "MCAP", topic)
    player = robot.run("player", source=path, clock=False)
    robot.until(lambda: robot.node.count_publishers(topic))
    robot.spin(1.2)
    inbox = robot.listen(topic, PointCloud2)
    robot.until(lambda: inbox and inbox[-1] == messages[-1])
    assert (inbox, player.wait()) == (messages, 0)


def test_a_sigint_at_the_players_exit_ends_the_launch(robot, tmp_path):
    interrupt_then = """
import signal, sys
def watch(frame, *_):
    if frame.f_code.co_name == "_process_exited":
        sys.setprofile(None)
        signal.raise_signal(signal.SIGINT)
sys.setprofile(watch)
"""
    path, _ = write_bag(tmp_path, "MCAP", f"{robot.namespace}/os/points")
    launch = robot.launch("lidar", first=interrupt_then, bag=path, device="cpu")
    assert (launch.wait(), "ctrl-c" in launch.output) == (0, True)
