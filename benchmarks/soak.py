"""Shows that memory stays flat over many frames of varying size, and that hard clouds cost in proportion.

scripts/with-ros python benchmarks/soak.py [--device cpu] chain|lidar|camera|nodes|shapes
"""

import argparse
import itertools
import time
import tracemalloc

import numpy as np
import psutil
from chain import DefaultChain
from measure import LIDAR_MODEL, POSE_MODEL, gpu_megabytes, scans, there_and_back
from topics import new_robot

from gpu_perception import BrightnessFilter, EuclideanClusterer, LidarSegmenter, PoseDetector, SobelFilter

MB = 2**20


def frames():
    """Clouds of up to a whole scan, and pictures of up to 640 × 480."""
    rng, scan = np.random.default_rng(0), scans()[0]
    picture = rng.integers(0, 256, 480 * 640 * 3, np.uint8)
    while True:
        height, width = rng.integers(1, (481, 641))
        count = int(len(scan) * rng.random() ** 3)
        yield scan[:count], picture[: height * width * 3].reshape(height, width, 3)


def report(done, processes, device, seconds=None):
    host = sum(process.memory_info().rss for process in processes) / MB
    line = f"{done:>8,} frames: host {host:7.1f} MB"
    if device == "cuda":
        line += f", device {gpu_megabytes(processes)} MB"
    if seconds:
        line += f", {1000 * seconds:.3f} ms a frame"
    print(line, flush=True)


def soak_stages(stages, inputs, device, count):
    start = time.perf_counter()
    for done, frame in enumerate(itertools.islice(inputs, count), start=1):
        for stage in stages:
            stage(frame)
        if done % (count // 10) == 0:
            report(done, [psutil.Process()], device, (time.perf_counter() - start) / (count // 10))
            start = time.perf_counter()


def soak_chain(device, count):
    """The default chain, there and back along KITTI's drive."""
    soak_stages([DefaultChain(device)], itertools.cycle(there_and_back()), device, count)


def soak_lidar(device, count):
    stages = [LidarSegmenter(model, device=device) for model in ("", LIDAR_MODEL)] + [
        EuclideanClusterer(device=device)
    ]
    soak_stages(stages, (points for points, _ in frames()), device, count)


def soak_camera(device, count):
    stages = [
        PoseDetector(POSE_MODEL, device=device),
        SobelFilter(device=device),
        BrightnessFilter(device=device),
    ]
    soak_stages(stages, (picture for _, picture in frames()), device, count)


def soak_nodes(device, count):
    """perception.launch.py gets `count` clouds and as many pictures, and every output has a subscriber."""
    from rosidl_runtime_py.utilities import get_message
    from sensor_msgs.msg import Image, PointCloud2

    from gpu_perception import Cloud
    from gpu_perception import Image as Frame
    from gpu_perception.wire import Header
    from gpu_perception.wire.sensor import encode_cloud, encode_image

    with new_robot() as robot:
        launch = robot.launch("perception", device=device, lidar_model=LIDAR_MODEL, pose_model=POSE_MODEL)
        robot.until(lambda: launch.output.count("ready on") == 4)
        clouds, images = robot.publisher("points", PointCloud2), robot.publisher("image", Image, readers=2)
        robot.spin(1)
        outputs = tuple(f"{robot.namespace}/{name}/" for name in ("lidar", "sobel_filter", "pose_detector"))
        inboxes = [
            robot.listen(topic, get_message(kind), raw=True)
            for topic, (kind,) in robot.node.get_topic_names_and_types()
            if topic.startswith(outputs) and "lifecycle" not in kind
        ]
        robot.spin(2)
        for done, (points, picture) in enumerate(itertools.islice(frames(), count), start=1):
            header = Header.at(done * 10**8, "sensor")
            clouds.publish(encode_cloud(header, Cloud.from_array(points)))
            images.publish(encode_image(header, Frame.from_array(picture)))
            robot.until(lambda: all(inboxes), patience=10)
            for inbox in inboxes:
                inbox.clear()
            if done % (count // 10) == 0:
                report(done, psutil.Process(launch.popen.pid).children(), device)


def hard_shapes(count):
    rng, scan = np.random.default_rng(0), scans()[0][:, :3]
    yield (
        "KITTI scans side by side",
        np.vstack([scan + np.array([0, 0, 50 * i]) for i in range(count // 100_000)]),
    )
    yield "identical points", np.ones((count, 3))
    yield "one chain", np.outer(1 + rng.permutation(count), [0.25, 0.25, 0.25])
    balls = rng.standard_normal((2, count // 2, 3))
    balls *= 0.1 * rng.random((2, count // 2, 1)) ** (1 / 3) / np.linalg.norm(balls, axis=2, keepdims=True)
    balls[1] += 0.701 / np.sqrt(3)
    yield "two balls 0.501 m apart", balls.reshape(-1, 3) + 5
    yield "isolated points", np.stack(np.unravel_index(np.arange(count), (256, 256, 256)), axis=1) + 1


def time_shapes(device, _count):
    for count in (100_000, 1_000_000, 10_000_000)[: 3 if device == "cuda" else 2]:
        for name, points in hard_shapes(count):
            points, cluster = points.astype(np.float32), EuclideanClusterer(min_points=1, device=device)
            tracemalloc.start()
            cluster(points)
            memory = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            if device == "cuda":
                import cupy

                memory = cupy.get_default_memory_pool().used_bytes()
            start = time.perf_counter()
            clusters = len(cluster(points))
            elapsed = 1000 * (time.perf_counter() - start)
            print(
                f"{name:<26}{len(points):>11,} points {clusters:>11,} clusters",
                f"{elapsed:9.1f} ms {memory / MB:7.0f} MB",
            )


if __name__ == "__main__":
    runs = {
        "chain": (soak_chain, 100_000),
        "lidar": (soak_lidar, 100_000),
        "camera": (soak_camera, 100_000),
        "nodes": (soak_nodes, 10_000),
        "shapes": (time_shapes, 0),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=runs)
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda")
    parser.add_argument("--frames", type=int)
    options = parser.parse_args()
    run, usual = runs[options.what]
    run(options.device, options.frames or usual)
