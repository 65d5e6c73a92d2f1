"""How a node behaves among others. The Sobel node stands for all, since they share their base."""

import re
import signal
from pathlib import Path

import numpy as np
import pytest
from rclpy.qos import ReliabilityPolicy, qos_profile_sensor_data
from sensor_msgs.msg import Image, PointCloud2
from support import data, models, references
from support.ros import cloud_message, image_message, pixels

from gpu_perception.ros.launching.transport import transport_environment

NODE, GREY = "sobel_filter", data.noise(8, 8)


def answers(robot, publisher, inbox):
    return np.array_equal(
        pixels(robot.exchange(publisher, image_message(GREY), inbox)), references.sobel(GREY)
    )


@pytest.mark.distro
def test_the_life_cycle(robot):
    process = robot.run(NODE, autostart=False)
    assert robot.state(NODE) == "unconfigured"
    assert not robot.change_state(NODE, "activate")
    assert robot.set(NODE, "device", "cpu").successful
    inbox, publisher = robot.listen(f"{NODE}/image", Image), robot.publisher("image", Image, readers=0)
    for _ in range(2):
        assert robot.change_state(NODE, "configure")
        assert (robot.state(NODE), publisher.get_subscription_count()) == ("inactive", 0)
        assert robot.change_state(NODE, "activate")
        assert not robot.change_state(NODE, "activate")
        assert answers(robot, publisher, inbox)
        assert robot.change_state(NODE, "deactivate")
        assert robot.change_state(NODE, "cleanup")
    assert process.stop() == 0


@pytest.mark.distro
def test_reliability_follows_publishers_as_they_come_and_go(robot):
    robot.run(NODE, device="cpu")
    inbox = robot.listen(f"{NODE}/image", Image)
    for qos, name in (
        (qos_profile_sensor_data, "best_effort"),
        (10, "reliable"),
        (qos_profile_sensor_data, "best_effort"),
    ):
        publisher = robot.publisher("image", Image, qos)
        assert robot.status(NODE, lambda status: status.get("reliability") == name)  # noqa: B023
        assert answers(robot, publisher, inbox)
        robot.node.destroy_publisher(publisher)


@pytest.mark.distro
def test_forced_reliability_and_qos_overrides(robot, tmp_path):
    override = f"qos_overrides.{robot.namespace}/{NODE}/image.publisher.reliability"
    overrides = tmp_path / "qos.yaml"
    overrides.write_text(f"/**: {{ros__parameters: {{{override}: best_effort}}}}")
    robot.run(NODE, "--params-file", overrides, device="cpu", reliability="reliable", input_timeout=0.5)
    robot.publisher("image", Image, qos_profile_sensor_data, readers=0)
    assert robot.status(NODE, lambda status: "best effort; set reliability to auto" in status["message"])
    (output,) = robot.node.get_publishers_info_by_topic(f"{robot.namespace}/{NODE}/image")
    assert output.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT


@pytest.mark.distro
def test_diagnostics_follow_the_input_even_while_simulated_time_stands_still(robot):
    robot.run(NODE, device="cpu", input_timeout=2, use_sim_time=True)
    status = robot.status(NODE, lambda status: status["level"] == 1)
    assert status["message"] == f"no input yet on {robot.namespace}/image: it has no publisher"

    publisher = robot.publisher("image", Image)
    publisher.publish(image_message(GREY))
    unheard = robot.status(NODE, lambda status: status["frames_received"] == "1")
    assert unheard["frames_processed"] == "0"  # nobody subscribes

    inbox = robot.listen(f"{NODE}/image", Image)
    timer = robot.node.create_timer(0.1, lambda: publisher.publish(image_message(GREY)))
    status = robot.status(NODE, lambda status: len(inbox) > 5 and "latency_p50_ms" in status)
    assert (status["level"], status["message"], status["device"]) == (0, "active", "cpu")
    assert 0 < float(status["latency_p50_ms"]) <= float(status["latency_p99_ms"])
    assert float(status["rate_hz"]) > 0
    timer.cancel()
    assert robot.status(NODE, lambda status: status["message"].startswith("input stopped"))


@pytest.mark.parametrize("queue_size", [1, 30])
def test_under_overload_the_newest_frame_wins_unless_the_queue_is_longer(robot, queue_size):
    process = robot.run("euclidean_clusterer", device="cpu", queue_size=queue_size)
    inbox = robot.listen("euclidean_clusterer/points", PointCloud2)
    publisher = robot.publisher("points", PointCloud2, 30)
    robot.exchange(publisher, cloud_message(np.ones((1, 3))), inbox)
    publisher.publish(cloud_message(np.random.default_rng(0).uniform(1, 25, (150_000, 3))))  # keeps it busy
    robot.spin(0.15)
    for number in range(20):
        publisher.publish(cloud_message(np.ones((1, 3)), frame_id=str(number)))
    robot.until(lambda: inbox[-1].header.frame_id == "19")
    handled = [int(cloud.header.frame_id) for cloud in inbox if cloud.header.frame_id.isdigit()]
    assert len(handled) < 10 if queue_size == 1 else handled == list(range(20))
    assert process.stop() == 0


def test_a_killed_node_comes_back_and_signals_exit_0(robot):
    inbox = robot.listen(f"{NODE}/image", Image, wait=False)
    publisher = robot.publisher("image", Image, readers=0)
    for how, code in (signal.SIGKILL, -9), (signal.SIGTERM, 0), (signal.SIGINT, 0):
        process = robot.run(NODE, device="cpu")
        robot.until(lambda: "ready on" in process.output)  # noqa: B023
        assert answers(robot, publisher, inbox)
        process.popen.send_signal(how)  # and a second one follows
        assert process.stop(how) == code
        assert "Traceback" not in process.output


def own_ports(process):
    """The shared-memory ports on which it reads topics: their files are mapped, and their locks open."""
    folder = Path(f"/proc/{process.popen.pid}")
    locks = [file.resolve().name.removesuffix("_el") for file in (folder / "fd").iterdir()]
    mapped = (folder / "maps").read_text()
    ports = [re.fullmatch(r"fast\w+_port(\d+)", name) for name in locks if f"/{name}\n" in mapped]
    return {int(port[1]) for port in ports if port and int(port[1]) >= 7400}  # lower ones serve the graph


def test_a_restarted_node_keeps_off_the_port_of_the_killed_one(robot):
    ports = []
    for _ in range(2):
        process = robot.run(NODE, device="cpu")
        robot.until(lambda: "ready on" in process.output)  # noqa: B023
        ports.append(own_ports(process))
        process.stop(signal.SIGKILL)
    assert all(ports)
    assert ports[0].isdisjoint(ports[1])


@pytest.mark.distro
def test_a_home_that_cannot_be_written_is_explained(robot):
    process = robot.run(NODE, environment={"HOME": "/proc", "ROS_HOME": "", "ROS_LOG_DIR": ""})
    assert process.wait() == 1
    assert "set ROS_LOG_DIR" in process.output


_READER = """
import rclpy
from sensor_msgs.msg import Image
rclpy.init()
node = rclpy.create_node("slow")
node.create_subscription(Image, "{}", lambda _: print("heard"), 10)
rclpy.spin(node)
"""


def test_a_frozen_reader_does_not_stall_the_node(robot):
    robot.run(NODE, device="cpu")
    reader = robot.start(["python3", "-c", _READER.format(f"{robot.namespace}/{NODE}/image")])
    inbox, publisher = robot.listen(f"{NODE}/image", Image), robot.publisher("image", Image)
    robot.until(lambda: answers(robot, publisher, inbox) and "heard" in reader.output)
    reader.popen.send_signal(signal.SIGSTOP)
    try:
        assert all(answers(robot, publisher, inbox) for _ in range(40))
    finally:
        reader.stop(signal.SIGKILL)


@pytest.mark.parametrize(
    "reliability", [ReliabilityPolicy.RELIABLE, ReliabilityPolicy.BEST_EFFORT], ids=lambda policy: policy.name
)
def test_10_mb_at_10_hz_all_arrive(robot, tmp_path, reliability):
    sender = f"""
import time, rclpy
from rclpy.qos import QoSProfile
from rclpy.serialization import serialize_message
from sensor_msgs.msg import Image
rclpy.init()
qos = QoSProfile(depth=10, reliability={reliability.value})
publisher = rclpy.create_node("camera").create_publisher(Image, "{robot.namespace}/image", qos)
image = Image(width=2500, height=4000, step=2500, encoding="mono8")
image.data.frombytes(bytes(10**7))
message = serialize_message(image)
while not publisher.get_subscription_count():
    time.sleep(0.1)
time.sleep(2)
for _ in range(30):
    publisher.publish(message)
    time.sleep(0.1)
time.sleep(2)
"""
    (tmp_path / "p.yaml").write_text("/**: {ros__parameters: {queue_size: 10}}")
    robot.launch("camera", device="cpu", params_file=tmp_path / "p.yaml")
    robot.status(NODE)
    assert robot.start(["python3", "-c", sender], transport_environment()).wait() == 0
    robot.spin(0.5)
    assert robot.status(NODE)["frames_received"] == "30"


@pytest.mark.parametrize(
    ("node", "parameters", "message"),
    [
        ("euclidean_clusterer", {"tolerance": -1}, "tolerance must be from 1e-06 to 1000000.0, not -1"),
        ("euclidean_clusterer", {"max_points": 3}, "max_points (3) is below min_points (10)"),
        ("lidar_pipeline", {"model": "/nowhere"}, "the model /nowhere does not exist"),
        ("pose_detector", {}, "model is required"),
        ("pose_detector", {"model": models.__file__}, "is not a whole ONNX file"),
        ("sobel_filter", {"device": "cuda"}, "device is cuda, but no NVIDIA"),
        ("player", {"source": "/nowhere"}, "/nowhere does not exist"),
    ],
)
@pytest.mark.distro
def test_a_bad_start_gives_one_message_and_no_traceback(robot, node, parameters, message):
    process = robot.run(node, environment={"CUDA_VISIBLE_DEVICES": ""}, **parameters)
    assert process.wait() == 1
    # Fast DDS has its own say about the ports of processes that earlier tests killed.
    (line,) = [
        line for line in process.output.splitlines() if not re.search(r"^\[INFO]|RTPS_TRANSPORT_SHM", line)
    ]
    assert message in line
