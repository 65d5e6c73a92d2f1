"""Several nodes in one process."""

import json
import os
import signal

import numpy as np
import psutil
import pytest
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import Image, PointCloud2
from sensor_msgs_py.point_cloud2 import read_points
from support import data, models, references
from support.ros import cloud_message, image_message, pixels, tf_message
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection3DArray

from gpu_perception import LidarSegmenter

GREY = data.noise(8, 8)
SEGMENTER, CLUSTERER = "lidar_segmenter", "euclidean_clusterer"

# Loaded by every Python of the launch: says what the nodes take, upload and serialise.
_SPY = """
import os, sys
if "lib/gpu_perception" in sys.orig_argv[1]:
    from gpu_perception.frames import frame
    from gpu_perception.pipelines.outputs import Output
    from gpu_perception.ros.rcl import Receiver

    def spy(owner, name, word):
        function = getattr(owner, name)
        def spied(*arguments):
            result = function(*arguments)
            if result is not None and result is not arguments[0] and len(result) > 20_000:
                os.write(1, f"spy: {word}\\n".encode())
            return result
        setattr(owner, name, spied)

    spy(Receiver, "take", "taken")
    spy(Output, "message", "serialised")
    spy(frame, "to_device", "uploaded")
    spy(frame, "start_upload", "uploaded")
"""


def with_spy(folder):
    (folder / "sitecustomize.py").write_text(_SPY)
    return {"PYTHONPATH": f"{folder}:{os.environ['PYTHONPATH']}"}


def spied_on(robot, launch, publisher, message, *inboxes):
    """What one frame costs, once everybody has found each other."""
    robot.exchange(publisher, message, *inboxes)
    robot.spin(1.5)
    before = len(launch.output)
    for inbox in inboxes:
        inbox.clear()
    publisher.publish(message)
    robot.until(lambda: all(inboxes))
    robot.spin(0.5)
    return [launch.output[before:].count(f"spy: {word}") for word in ("taken", "uploaded", "serialised")]


def pose_arguments(folder):
    (folder / "p.yaml").write_text("pose_detector: {ros__parameters: {layout: end2end, anchors: []}}")
    return {"pose_model": models.one_person(folder)[1], "params_file": folder / "p.yaml"}


def count_objects(robot, publisher, inbox, points=None):
    points = data.blobs([[5, 0, 0], [9, 0, 0]]) if points is None else points
    return len(robot.exchange(publisher, cloud_message(points), inbox).detections)


@pytest.mark.parametrize(("arguments", "processes"), [({}, 1), ({"use_composition": False}, 4)])
def test_the_same_nodes_run_in_one_process_or_in_several(robot, tmp_path, arguments, processes):
    launch = robot.launch(
        "perception", device="cpu", use_sim_time=True, **pose_arguments(tmp_path), **arguments
    )
    for node in SEGMENTER, CLUSTERER, "sobel_filter", "pose_detector":
        robot.until(lambda: f".{node}]: ready on cpu" in launch.output)  # noqa: B023
        assert robot.get(node, "use_sim_time").bool_value
    assert robot.get("pose_detector", "layout").string_value == "end2end"
    assert len(psutil.Process(launch.popen.pid).children()) == processes
    assert launch.stop() == 0
    assert launch.output.count("process has finished cleanly") == processes


@pytest.mark.parametrize("use_composition", ["", True])
def test_tracking_gets_a_process_for_each_node_only_on_the_cpu(robot, device, use_composition):
    chosen = {"use_composition": use_composition} if use_composition else {}
    launch = robot.launch("lidar", device=device, track=True, **chosen)
    robot.until(lambda: launch.output.count("ready on") == 3)
    is_apart = device == "cpu" and not use_composition
    assert len(psutil.Process(launch.popen.pid).children()) == (3 if is_apart else 1)


@pytest.mark.distro
def test_a_scan_is_handed_over_and_serialised_only_for_an_outside_subscriber(robot, device, tmp_path):
    launch = robot.launch("lidar", with_spy(tmp_path), device=device)
    tracks, scans = robot.listen("lidar/tracks", PointCloud2), robot.publisher("points", PointCloud2)
    scan, uploads = cloud_message(data.small_street()), int(device == "cuda")
    assert spied_on(robot, launch, scans, scan, tracks) == [1, uploads, 0]

    labelled = robot.listen(f"{SEGMENTER}/points", PointCloud2)
    taken, *rest = spied_on(robot, launch, scans, scan, tracks, labelled)
    assert (taken, rest) == (2, [uploads, 1])  # DDS brings it back,
    assert (len(tracks), len(labelled)) == (1, 1)  # but it is not clustered again


def test_a_picture_for_two_nodes_is_taken_and_uploaded_once(robot, network_device, tmp_path):
    launch = robot.launch("camera", with_spy(tmp_path), device=network_device, **pose_arguments(tmp_path))
    inboxes = robot.listen("sobel_filter/image", Image), robot.listen("pose_detector/keypoints", PointCloud2)
    pictures, picture = robot.publisher("image", Image, readers=2), image_message(data.noise(192, 64, 3))
    assert spied_on(robot, launch, pictures, picture, *inboxes) == [1, network_device == "cuda", 0]


def test_an_outside_publisher_is_heard_beside_the_segmenter(robot, device):
    robot.launch("lidar", device=device)
    inbox, _ = (
        robot.listen("lidar/detections", Detection3DArray),
        robot.listen(f"{SEGMENTER}/points", PointCloud2),
    )
    scans = robot.publisher("points", PointCloud2)
    for qos in 10, qos_profile_sensor_data:
        outside = robot.publisher(f"{SEGMENTER}/points", PointCloud2, qos)
        assert count_objects(robot, outside, inbox, data.blobs([[5, 0, 0]])) == 1
        assert count_objects(robot, scans, inbox, data.small_street()) > 5


def test_an_outside_subscriber_is_served_though_the_inside_one_does_not_match(robot):
    override = f"qos_overrides.{robot.namespace}/{SEGMENTER}/points.publisher.reliability"
    values = json.dumps({SEGMENTER: {override: "best_effort"}, CLUSTERER: {"reliability": "reliable"}})
    chained = f"{CLUSTERER}:points:={SEGMENTER}/points"
    robot.run("container", "-r", chained, nodes=[SEGMENTER, CLUSTERER, "--parameters", values], device="cpu")
    tracks = robot.listen(f"{CLUSTERER}/tracks", PointCloud2)
    labelled = robot.listen(f"{SEGMENTER}/points", PointCloud2, qos_profile_sensor_data)
    answers = robot.exchange(
        robot.publisher("points", PointCloud2), cloud_message(np.ones((9, 3))), tracks, labelled
    )
    assert [cloud.width for cloud in answers] == [0, 9]


@pytest.mark.distro
def test_a_node_that_starts_later_gets_the_static_transforms_too(robot):
    base = f"{robot.namespace[1:]}_base"
    static = robot.publisher(
        "/tf_static", TFMessage, QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL), readers=0
    )
    static.publish(tf_message(base, f"{base}_lidar", data.pose(z=2)))
    robot.run("container", nodes=[SEGMENTER, CLUSTERER], device="cpu", target_frame=base, autostart=False)
    scans = robot.publisher("points", PointCloud2, readers=0)
    for node in SEGMENTER, CLUSTERER:
        assert robot.change_state(node, "configure")
        assert robot.change_state(node, "activate")
        inbox = robot.listen(f"{node}/points", PointCloud2)
        assert robot.exchange(scans, cloud_message(np.ones((9, 3)), f"{base}_lidar"), inbox).width == 9


def test_each_node_has_a_life_cycle_of_its_own(robot, device, tmp_path):
    (tmp_path / "p.yaml").write_text("/**/sobel_filter: {ros__parameters: {queue_size: 9}}")
    nodes = "sobel_filter", "brightness_filter"
    robot.run("container", "--params-file", tmp_path / "p.yaml", nodes=nodes, device=device)
    inboxes = {node: robot.listen(f"{node}/image", Image) for node in nodes}
    pictures = robot.publisher("image", Image, readers=2)
    for resting, working in nodes, nodes[::-1]:
        for _ in range(3):
            robot.exchange(pictures, image_message(GREY), *inboxes.values())
        robot.spin(0.5)
        for inbox in inboxes.values():
            inbox.clear()
        assert robot.change_state(resting, "deactivate")
        assert robot.change_state(resting, "cleanup")
        assert inboxes[working] == []  # nothing is delivered a second time
        assert robot.exchange(pictures, image_message(GREY), inboxes[working]).width == 8
        assert (robot.state(working), inboxes[resting]) == ("active", [])
        assert robot.change_state(resting, "configure")
        assert robot.change_state(resting, "activate")


@pytest.mark.parametrize("second", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_any_output_may_feed_another_node_on_either_device(robot, device, second):
    parameters = {"brightness_filter": {"gain": 2, "device": device}, "sobel_filter": {"device": second}}
    parameters |= {SEGMENTER: {"device": device}, CLUSTERER: {"device": second}}
    remappings = (
        "-r",
        "sobel_filter:image:=brightness_filter/image",
        "-r",
        f"{CLUSTERER}:points:={SEGMENTER}/obstacles",
    )
    robot.run("container", *remappings, nodes=[*parameters, "--parameters", json.dumps(parameters)])
    edges = robot.exchange(
        robot.publisher("image", Image), image_message(GREY), robot.listen("sobel_filter/image", Image)
    )
    np.testing.assert_array_equal(pixels(edges), references.sobel(references.brightness(GREY, 2)))
    inbox, points = robot.listen(f"{CLUSTERER}/points", PointCloud2), data.small_street()
    clustered = read_points(
        robot.exchange(robot.publisher("points", PointCloud2), cloud_message(points), inbox)
    )
    obstacles = points[LidarSegmenter(device="cpu")(points).obstacles]
    np.testing.assert_array_equal(clustered["cluster"], references.cluster_ids(obstacles, 0.5, 10))


def test_a_quick_chain_keeps_its_order_and_each_nodes_life_cycle(robot, device):
    """Such frames go through both nodes on one thread."""
    nodes, chained = ["brightness_filter", "sobel_filter"], "sobel_filter:image:=brightness_filter/image"
    process = robot.run("container", "-r", chained, nodes=nodes, device=device, queue_size=99)
    inbox, pictures = robot.listen("sobel_filter/image", Image, 99), robot.publisher("image", Image, 99)
    for _ in range(2):
        robot.exchange(pictures, image_message(GREY), inbox)
        robot.spin(0.3)
        inbox.clear()
        for number in range(60):
            pictures.publish(image_message(GREY, frame_id=str(number)))
            robot.spin(0.02 * (number % 3 == 0))
        robot.until(lambda: len(inbox) == 60)
        assert [int(edges.header.frame_id) for edges in inbox] == list(range(60))
        timer = robot.node.create_timer(0.005, lambda: pictures.publish(image_message(GREY)))
        for transition in "deactivate", "cleanup", "configure", "activate":
            assert robot.change_state("sobel_filter", transition)
        timer.cancel()
    assert (process.stop(), "refused" in process.output) == (0, False)


def test_a_node_that_waits_holds_up_neither_the_others_nor_its_own_services(robot, tmp_path):
    (tmp_path / "p.yaml").write_text("/**: {ros__parameters: {tf_timeout: 10}}")
    launch = robot.launch("perception", device="cpu", target_frame="nowhere", params_file=tmp_path / "p.yaml")
    robot.until(lambda: launch.output.count("ready on") == 3)
    _, edges = robot.listen("lidar/tracks", PointCloud2), robot.listen("sobel_filter/image", Image)
    scans, pictures = robot.publisher("points", PointCloud2), robot.publisher("image", Image)
    robot.exchange(pictures, image_message(GREY), edges)
    robot.node.create_timer(0.2, lambda: scans.publish(cloud_message(np.ones((1, 3)))))
    robot.status(SEGMENTER, lambda status: status["frames_received"] == "1")
    robot.exchange(pictures, image_message(GREY), edges)
    assert "no transform" not in launch.output
    assert robot.change_state(SEGMENTER, "deactivate")


def test_a_bad_model_stops_only_its_own_node(robot):
    launch = robot.launch("perception", device="cpu", pose_model=models.__file__)
    robot.until(lambda: "is not a whole ONNX file" in launch.output)
    inbox = robot.listen("lidar/detections", Detection3DArray)
    assert count_objects(robot, robot.publisher("points", PointCloud2), inbox, data.small_street()) > 5
    robot.until(lambda: ("pose_detector", robot.namespace) not in robot.node.get_node_names_and_namespaces())
    launch.stop()
    assert ("exit code 1" in launch.output, "Traceback" in launch.output) == (True, False)


def test_the_process_ends_when_no_node_can_start(robot):
    launch = robot.launch("lidar", lidar_model="/nowhere")
    launch.wait()
    assert "the model /nowhere does not exist" in launch.output
    assert ("exit code 1" in launch.output, "Traceback" in launch.output) == (True, False)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM], ids=lambda how: how.name)
@pytest.mark.distro
def test_a_signal_ends_all_even_while_one_is_configured(robot, tmp_path, how):
    (tmp_path / "sitecustomize.py").write_text(
        "import time; from gpu_perception import PoseDetector\n"
        "PoseDetector._set_up = lambda _: print('loading') or time.sleep(600)"
    )
    slow = {"PYTHONPATH": f"{tmp_path}:{os.environ['PYTHONPATH']}"}
    process = robot.run(
        "container", nodes=["sobel_filter", "pose_detector"], environment=slow, model="m", device="cpu"
    )
    robot.until(lambda: "loading" in process.output)
    assert (process.stop(how), "Traceback" in process.output) == (0, False)
