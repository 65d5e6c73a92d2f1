"""Subscribes to the nodes' outputs from outside, keeps the latest of each, and films them."""

import functools
import threading
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from nav_msgs.msg import OccupancyGrid, Odometry
from rclpy.executors import SingleThreadedExecutor
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import Image, PointCloud2
from vision_msgs.msg import Detection2DArray, Detection3DArray
from visualization_msgs.msg import MarkerArray

from ..wire.cdr import Reader
from .video import PICTURE_TOPICS, SCAN_TOPICS, DemoVideo

_TOPICS = {
    "lidar/points": PointCloud2,
    "lidar/detections": Detection3DArray,
    "lidar/tracks": PointCloud2,
    "cloud_merger/points": PointCloud2,
    "lidar_odometry/odometry": Odometry,
    "obstacle_mapper/grid": OccupancyGrid,
    "object_detector/detections": Detection2DArray,
    "object_detector/image": Image,
    "pose_detector/markers": MarkerArray,
    "lidar/range_image": Image,
    "pose_detector/detections": Detection2DArray,
    "pose_detector/image": Image,
    "sobel_filter/image": Image,
}


class Observer:
    """Listens on a thread of its own while the `with` block runs."""

    def __init__(self, video: DemoVideo) -> None:
        self.video = video
        self.diagnostics: dict[str, dict[str, str]] = {}
        """By node."""
        self._latest: dict[str, bytes] = {}
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._listen)

    def __enter__(self) -> "Observer":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()
        self.video.close()

    def latest(self, topic: str) -> Any:
        """The last message, or None."""
        return deserialize_message(self._latest[topic], _TOPICS[topic]) if topic in self._latest else None

    def _listen(self) -> None:
        context = rclpy.Context()
        context.init(args=[])
        node = rclpy.create_node("demo", context=context)
        for topic, kind in _TOPICS.items():
            node.create_subscription(kind, topic, functools.partial(self._keep, topic), 1, raw=True)
        node.create_subscription(DiagnosticArray, "/diagnostics", self._keep_diagnostics, 10)
        executor = SingleThreadedExecutor(context=context)
        executor.add_node(node)
        while not self._done.is_set():
            executor.spin_once(timeout_sec=0.1)
        node.destroy_node()
        context.try_shutdown()

    def _keep(self, topic: str, message: bytes) -> None:
        self._latest[topic] = message
        stamps = {
            Reader(self._latest[one]).header().nanoseconds if one in self._latest else None
            for one in SCAN_TOPICS
        }
        if topic in SCAN_TOPICS and len(stamps) == 1:
            grid, odometry = map(self.latest, ("obstacle_mapper/grid", "lidar_odometry/odometry"))
            cloud, objects, tracks = map(self.latest, SCAN_TOPICS)
            self.video.add(cloud, objects, tracks, grid, odometry, list(map(self.latest, PICTURE_TOPICS)))

    def _keep_diagnostics(self, message: DiagnosticArray) -> None:
        for status in message.status:
            self.diagnostics[status.name.strip("/")] = {entry.key: entry.value for entry in status.values}
