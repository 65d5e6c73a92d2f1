"""Six JPEG cameras, and a whole robot around them, on nuScenes' rig. The cameras are another process."""

import functools
import sys
import time

import cv2
import numpy as np
import psutil
from measure import ASSETS, DETECTOR_MODEL, POSE_MODEL, cores, gpu_megabytes, in_turns, photos, summary
from support import street_photos
from topics import PEERS, connect, new_robot, round_trips

from gpu_perception import Cloud
from gpu_perception.frames.compressed import CompressedImage
from gpu_perception.wire import Header
from gpu_perception.wire.sensor import encode_cloud, encode_compressed_image

SECONDS = 8
_COPIES = 4  # of the 32-beam scan, to have as many points as 64 beams give


def as_jpeg(picture):
    return CompressedImage(
        cv2.imencode(".jpg", cv2.resize(picture, (1920, 1080)), [1, 90])[1].tobytes(), "jpeg"
    )


@functools.cache
def rig():
    return street_photos.rig(ASSETS)


def jpeg_nodes(results):
    from sensor_msgs.msg import CompressedImage as Message
    from vision_msgs.msg import Detection2DArray

    frames = [encode_compressed_image(Header.at(1, "camera"), as_jpeg(photo)) for photo in photos()] * 8
    models = {"object_detector": DETECTOR_MODEL, "pose_detector": POSE_MODEL}
    with new_robot() as first, new_robot() as second:
        robots, samplers = dict(zip(models, (first, second), strict=True)), {}
        for node, robot in robots.items():
            robot.run(node, device="cuda", model=models[node], transport="compressed")
        for node, robot in robots.items():
            ends = connect(robot, ("image/compressed", Message), {f"{node}/detections": Detection2DArray})
            samplers[node] = functools.partial(round_trips, robot, *ends, frames, 20)
        for node, timing in in_turns(samplers).items():
            within = robots[node].status(node)["latency_p50_ms"]
            results[f"{node} node, from JPEG"] = timing | {"check": f"{within} ms within the node"}


def six_cameras(results):
    with new_robot() as robot:
        launch = _launch(robot, "camera", nodes=12)
        results["six cameras at 30 Hz"] = _under_load(robot, launch, lambda: robot.spin(0.1))


def whole_robot(results):
    from nav_msgs.msg import OccupancyGrid
    from sensor_msgs.msg import LaserScan, PointCloud2
    from vision_msgs.msg import Detection3DArray

    outputs = {"lidar/detections": Detection3DArray, "lidar/tracks": PointCloud2}
    outputs |= {"obstacle_mapper/grid": OccupancyGrid, "obstacle_mapper/scan": LaserScan}
    with new_robot() as robot:
        with cores(1):
            launch = _launch(robot, "perception", nodes=17, track=True, map=True, tracking_frame="odom")
        robot.start([sys.executable, PEERS, robot.namespace, "odometry"])
        publisher, inboxes = connect(robot, ("points", PointCloud2), outputs)
        robot.spin(1)
        times = []

        def scan():
            """At 10 Hz. One that is lost ends the benchmark."""
            for inbox in inboxes:
                inbox.clear()
            time.sleep(0.1 - time.time() % 0.1)
            message, start = _scan(len(times)), time.perf_counter()
            publisher.publish(message)
            robot.until(lambda: all(inboxes), patience=10)
            times.append(1000 * (time.perf_counter() - start))

        _under_load(robot, launch, scan, seconds=1)  # each node's first frames are slow
        first = len(times)
        results["the whole robot"] = _under_load(robot, launch, scan, 2 * SECONDS)
        results["the whole robot's lidar"] = summary(times[first:]) | {"check": _names(inboxes[0][0])}
        robot.spin(0.6)
        for _ in range(20 * SECONDS):
            scan()
        results["the whole robot's lidar, alone"] = summary(times[-20 * SECONDS :])


def _launch(robot, name, nodes, **arguments):
    images = ",".join(f"{camera}/image/compressed" for camera in rig()[1])
    launch = robot.launch(name, device="cuda", image=images, detector_model=DETECTOR_MODEL, **arguments)
    robot.until(lambda: launch.output.count("ready on") == nodes)
    return launch


def _under_load(robot, launch, meanwhile, seconds=SECONDS):
    processes = psutil.Process(launch.popen.pid).children()
    cameras = robot.start([sys.executable, PEERS, robot.namespace, "cameras", 30 * seconds])
    robot.until(lambda: "started" in cameras.output)
    for process in processes:
        process.cpu_percent()
    while "stopped" not in cameras.output:
        meanwhile()
    used = sum(process.cpu_percent() for process in processes) / 100
    cameras.wait()
    lost = 1 - int(cameras.output.split()[-1]) / (6 * 30 * seconds)
    return {
        "lost": round(lost, 4),
        "check": f"{used:.2f} cores, {gpu_megabytes(processes)} MB of GPU memory",
    }


@functools.cache
def _points(variant):
    points = np.tile(rig()[0], (_COPIES, 1))
    return Cloud.from_array(
        points + np.random.default_rng(variant).normal(0, 0.005, points.shape).astype("f4")
    )


def _scan(number):
    """Stamped at the start of its sweep."""
    return encode_cloud(Header.at(time.time_ns() - 10**8, "lidar"), _points(number % 3))


def _names(message):
    from rclpy.serialization import deserialize_message
    from vision_msgs.msg import Detection3DArray

    names = [
        one.results[0].hypothesis.class_id
        for one in deserialize_message(message, Detection3DArray).detections
    ]
    return f"{len(names) - names.count('object')} of {len(names)} objects named"
