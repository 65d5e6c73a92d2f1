"""From publish to receipt over DDS. One process publishes and subscribes, with raw messages."""

import functools
import itertools
import os
import pickle
import sys
import tempfile
import time
from pathlib import Path

from measure import LIDAR_MODEL, POSE_MODEL, in_turns, photos, summary, there_and_back

from gpu_perception import Cloud, Image
from gpu_perception.core.memory import tune_memory
from gpu_perception.wire import Header
from gpu_perception.wire.sensor import encode_cloud, encode_image

PEERS = Path(__file__).with_name("peer_nodes.py")


def new_robot():
    """On loopback, with the launch files' transport profile."""
    os.environ.update(ROS_DOMAIN_ID="69", ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST")
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    from support.ros import Robot

    from gpu_perception.ros.launching.transport import transport_environment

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
        (
            "pose_detector",
            camera,
            {"detections": Detection2DArray, "keypoints": PointCloud2},
            {"model": POSE_MODEL},
        ),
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


def _detections(message):
    from rclpy.serialization import deserialize_message
    from vision_msgs.msg import Detection3DArray

    return deserialize_message(message, Detection3DArray).detections
