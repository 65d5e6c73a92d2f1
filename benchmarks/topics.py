"""From publish to receipt over DDS. One process publishes and subscribes, with raw messages."""

import contextlib
import functools
import itertools
import os
import pickle
import sys
import tempfile
import time
from pathlib import Path

import psutil
from measure import LIDAR_MODEL, POSE_MODEL, gpu_megabytes, in_turns, photos, summary, there_and_back

from gpu_perception import Cloud, Image
from gpu_perception.wire import Header
from gpu_perception.wire.sensor import encode_cloud, encode_image

PEERS = Path(__file__).with_name("peer_nodes.py")
_CAMERA_FRAMES = 120


def new_robot():
    """On loopback, with the launch files' transport profile."""
    os.environ.update(ROS_DOMAIN_ID="69", ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST")
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    from support.ros import Robot

    from gpu_perception.ros.launching.transport import transport_environment
    from gpu_perception.ros.process import tune_memory

    os.environ.update(transport_environment())
    tune_memory()
    return Robot(echo_output=False)


def clouds(scans=None):
    for number, scan in enumerate(itertools.cycle(scans or there_and_back()), start=1):
        yield encode_cloud(Header.at(number * 10**8, "lidar"), Cloud.from_array(scan))


def pictures():
    for number, photo in enumerate(itertools.cycle(photos()), start=1):
        yield encode_image(Header.at(number * 10**8 // 3, "camera"), Image.from_array(photo))


def connect(robot, source, outputs):
    inboxes = [robot.listen(name, kind, raw=True) for name, kind in outputs.items()]
    publisher = robot.publisher(*source)
    robot.spin(0.7)
    return publisher, inboxes


def round_trips(robot, publisher, inboxes, frames, runs):
    """One frame at a time, until the last output is in. The inboxes keep the last answers."""
    times = []
    for message in itertools.islice(frames, 3 + runs):
        for inbox in inboxes:
            inbox.clear()
        time.sleep(0.003)
        start = time.perf_counter()
        publisher.publish(message)
        robot.until(lambda: all(inboxes), patience=10)
        times.append(1000 * (time.perf_counter() - start))
    return times[3:]


def stream(robot, feeds, inboxes, seconds):
    """`feeds` are (publisher, frames, Hz). Returns how many frames each inbox got."""
    for inbox in inboxes:
        inbox.clear()
    due = sorted(
        (number / rate, i) for i, (_, _, rate) in enumerate(feeds) for number in range(seconds * rate)
    )
    start = time.monotonic()
    for when, i in due:
        message = next(feeds[i][1])
        while (wait := start + when - time.monotonic()) > 0:
            robot.spin_once(wait)
        feeds[i][0].publish(message)
    late = time.monotonic() - start - seconds
    robot.spin(0.5)
    return [len(inbox) for inbox in inboxes], max(late, 0)


def nodes(results):
    from sensor_msgs.msg import Image as Picture
    from sensor_msgs.msg import PointCloud2
    from vision_msgs.msg import Detection2DArray, Detection3DArray
    from visualization_msgs.msg import MarkerArray

    lidar, camera = (("points", PointCloud2), clouds), (("image", Picture), pictures)
    objects = {"detections": Detection3DArray, "markers": MarkerArray}
    for name, (source, frames), outputs, parameters in [
        ("lidar_pipeline", lidar, objects, {"model": LIDAR_MODEL, "track": True}),
        ("lidar_segmenter", lidar, {"points": PointCloud2}, {"model": LIDAR_MODEL}),
        ("euclidean_clusterer", lidar, objects, {}),
        (
            "pose_detector",
            camera,
            {"detections": Detection2DArray, "keypoints": PointCloud2},
            {"model": POSE_MODEL},
        ),
        ("sobel_filter", camera, {"image": Picture}, {}),
        ("brightness_filter", camera, {"image": Picture}, {}),
    ]:
        outputs = {f"{name}/{topic}": kind for topic, kind in outputs.items()}
        with new_robot() as robot, new_robot() as other, tempfile.NamedTemporaryFile() as file:
            robot.run(name, device="cuda", **parameters)
            (publisher, inboxes), feed = connect(robot, source, outputs), frames()
            round_trips(robot, publisher, inboxes, feed, 30)
            answers = [(*output, inbox[0]) for output, inbox in zip(outputs.items(), inboxes, strict=True)]
            Path(file.name).write_bytes(pickle.dumps((source, answers)))
            other.start([sys.executable, PEERS, other.namespace, "echo", file.name])

            ours = functools.partial(round_trips, robot, publisher, inboxes, feed, 20)
            echo = functools.partial(round_trips, other, *connect(other, source, outputs), frames(), 20)
            timings = in_turns({f"{name} node": ours, f"floor: echo for {name}": echo})
            timings[f"{name} node"]["check"] = f"{robot.status(name)['latency_p50_ms']} ms within the node"
            results.update(timings)
            if name == "lidar_pipeline":
                counts, late = stream(robot, [(publisher, feed, 200)], inboxes, 5)
                results["lidar_pipeline at 200 Hz"] = {
                    "lost": round(1 - min(counts) / 1000, 4),
                    "check": f"sent in {5 + late:.2f} s",
                }
                results["the usual rclpy way"] = _usual_way(source, outputs, answers[0][2])


def _usual_way(source, outputs, our_detections):
    with new_robot() as robot:
        robot.start([sys.executable, PEERS, robot.namespace, "usual"])
        publisher, inboxes = connect(robot, source, outputs)
        times = round_trips(robot, publisher, inboxes, clouds(), 30)  # ends on the scan that we answered
    theirs, ours = len(_detections(inboxes[0][0])), len(_detections(our_detections))
    check = f"{theirs} detections in its last frame; ours {ours}"
    return summary(times) | {"check": check}


def launches(results):
    """lidar.launch.py in one process and in two, in turns."""
    from sensor_msgs.msg import PointCloud2

    ways = {"": {}, ", separate processes": {"use_composition": False}}
    with contextlib.ExitStack() as stack:
        robots = [stack.enter_context(new_robot()) for _ in ways]
        for robot, arguments in zip(robots, ways.values(), strict=True):
            robot.launch("lidar", device="cuda", track=True, lidar_model=LIDAR_MODEL, **arguments)
        samplers, inboxes = {}, []
        for robot, way in zip(robots, ways, strict=True):
            publisher, own = connect(robot, ("points", PointCloud2), _objects_topics())
            samplers[f"lidar.launch.py{way}"] = functools.partial(
                round_trips, robot, publisher, own, clouds(), 40
            )
            inboxes.append(own)
        timings = in_turns(samplers)
    last = [_detections(own[0][0]) for own in inboxes]
    check = "the same detections" if last[0] == last[1] else "the detections differ"
    timings["lidar.launch.py"]["check"] = f"{check} both ways"
    results.update(timings)


def _objects_topics():
    from vision_msgs.msg import Detection3DArray
    from visualization_msgs.msg import MarkerArray

    return {"lidar/detections": Detection3DArray, "lidar/markers": MarkerArray}


def all_at_once(results):
    from sensor_msgs.msg import Image as Picture
    from sensor_msgs.msg import PointCloud2
    from vision_msgs.msg import Detection2DArray

    with new_robot() as robot:
        launch = robot.launch(
            "perception", device="cuda", track=True, lidar_model=LIDAR_MODEL, pose_model=POSE_MODEL
        )
        robot.until(lambda: launch.output.count("ready on") == 5)
        lidar = connect(robot, ("points", PointCloud2), _objects_topics())
        camera = connect(
            robot,
            ("image", Picture),
            {"pose_detector/detections": Detection2DArray, "sobel_filter/image": Picture},
        )
        round_trips(robot, *lidar, clouds(), 1)  # a node's first frame is slow
        round_trips(robot, *camera, pictures(), 1)
        processes = psutil.Process(launch.popen.pid).children()
        for process in processes:
            process.cpu_percent()
        counts, _ = stream(
            robot, [(lidar[0], clouds(), 10), (camera[0], pictures(), 30)], lidar[1] + camera[1], 10
        )
        cores = sum(process.cpu_percent() for process in processes) / 100
        check = f"{cores:.2f} cores, {gpu_megabytes(processes)} MB of GPU memory"
        results["five nodes at 10 and 30 Hz"] = {"lost": 1 - sum(counts) / 800, "check": check}
        for subscription in list(robot.node.subscriptions):
            if "lidar" not in subscription.topic_name:
                robot.node.destroy_subscription(subscription)
        results.update(_beside_a_camera(robot, lidar))


def _beside_a_camera(robot, lidar):
    """The camera is another process, which also reads the poses and the edges."""
    feed, alone, beside, answers = clouds(), [], [], 0
    for _ in range(3):
        alone += round_trips(robot, *lidar, feed, 300)
        camera = robot.start([sys.executable, PEERS, robot.namespace, "camera", _CAMERA_FRAMES])
        robot.until(lambda: "started" in camera.output)  # noqa: B023
        while "stopped" not in camera.output:
            beside += round_trips(robot, *lidar, feed, 10)
        camera.wait()
        answers += int(camera.output.split()[-1])
    lost = f"{2 * 3 * _CAMERA_FRAMES - answers} camera outputs lost"
    return {
        "the lidar of five nodes, alone": summary(alone),
        "the same beside a camera": summary(beside) | {"check": lost},
    }


def _detections(message):
    from rclpy.serialization import deserialize_message
    from vision_msgs.msg import Detection3DArray

    return deserialize_message(message, Detection3DArray).detections
