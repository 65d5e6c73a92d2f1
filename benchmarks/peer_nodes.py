"""Nodes to compare ours with, and to feed them.

python peer_nodes.py NAMESPACE usual | echo FILE | cameras FRAMES | odometry
"""

import pickle
import sys
import time
from pathlib import Path

import numpy as np
import rclpy
from measure import LIDAR_MODEL
from rclpy.qos import DurabilityPolicy, QoSProfile
from robot import as_jpeg, rig
from sensor_msgs.msg import CameraInfo, CompressedImage, PointCloud2
from sensor_msgs_py import point_cloud2
from std_msgs.msg import ColorRGBA
from support.ros import tf_message
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection2DArray, Detection3D, Detection3DArray, ObjectHypothesisWithPose
from visualization_msgs.msg import Marker, MarkerArray

from gpu_perception.core.memory import tune_memory
from gpu_perception.wire import Header
from gpu_perception.wire.sensor import encode_camera_info, encode_compressed_image


def echo(node, path):
    """Answers each raw frame with the bytes that our node sent, and does nothing else."""
    (topic, kind), answers = pickle.loads(Path(path).read_bytes())
    outputs = [(node.create_publisher(its_kind, name, 5), message) for name, its_kind, message in answers]
    node.create_subscription(
        kind, topic, lambda _: [output.publish(message) for output, message in outputs], 1, raw=True
    )


def cameras(node, count):
    """Sends so many pictures from each camera of robot.py, in turns, and prints how many answers came."""
    answers, feeds = [], []
    for name, (picture, camera, _) in rig()[1].items():
        topic = f"{name}/object_detector/detections"
        node.create_subscription(Detection2DArray, topic, lambda _: answers.append(None), 10, raw=True)
        pictures = node.create_publisher(CompressedImage, f"{name}/image/compressed", 10)
        infos = node.create_publisher(CameraInfo, f"{name}/camera_info", 10)
        feeds.append((name, pictures, as_jpeg(picture), infos, camera.matrix((1080, 1920))))

    tune_memory()
    _spin_until(node, start := time.monotonic() + 1.5)
    print("started", flush=True)
    for number in range(6 * int(count)):
        _spin_until(node, start + number / 180)
        name, pictures, jpeg, infos, matrix = feeds[number % 6]
        infos.publish(encode_camera_info(header := Header.at(time.time_ns(), name), 1920, 1080, matrix))
        pictures.publish(encode_compressed_image(header, jpeg))
    print("stopped", flush=True)
    _spin_until(node, time.monotonic() + 0.3)
    print(len(answers))
    sys.exit(0)


def odometry(node):
    """Of that rig at 50 Hz. It stands still."""
    lasting = QoSProfile(depth=6, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    mounts, moving = (
        node.create_publisher(TFMessage, "/tf_static", lasting),
        node.create_publisher(TFMessage, "/tf", 10),
    )
    for name, (_, _, from_lidar) in rig()[1].items():
        mounts.publish(tf_message("lidar", name, np.linalg.inv(from_lidar)))
    node.create_timer(
        0.02, lambda: moving.publish(tf_message("odom", "lidar", np.eye(4), node.get_clock().now().to_msg()))
    )


def _spin_until(node, end):
    while (wait := end - time.monotonic()) > 0:
        rclpy.spin_once(node, timeout_sec=wait)


def usual(node):
    """Our GPU stages in the usual way: typed messages, sensor_msgs_py, and an object for each marker."""
    from gpu_perception import EuclideanClusterer, LidarSegmenter, ObjectTracker

    segment = LidarSegmenter(LIDAR_MODEL, device="cuda")
    cluster = EuclideanClusterer(device="cuda")
    track = ObjectTracker()
    outputs = [
        node.create_publisher(*pair, 5)
        for pair in ((Detection3DArray, "lidar_pipeline/detections"), (MarkerArray, "lidar_pipeline/markers"))
    ]

    def marker(header, namespace, identity, kind, box, size, yaw):
        made = Marker(header=header, ns=namespace, id=identity, type=kind, color=ColorRGBA(r=1.0, a=0.5))
        made.pose.position.x, made.pose.position.y, made.pose.position.z = box[:3]
        made.pose.orientation.z, made.pose.orientation.w = float(np.sin(yaw / 2)), float(np.cos(yaw / 2))
        made.scale.x, made.scale.y, made.scale.z = size
        return made

    def on_cloud(message):
        header, points = message.header, point_cloud2.read_points_numpy(message, ["x", "y", "z", "intensity"])
        clusters = cluster(points, segment(points).labels)
        tracks = track(clusters, header.stamp.sec + header.stamp.nanosec / 1e9)
        detections, markers = [], [Marker(header=header, action=Marker.DELETEALL)]
        columns = clusters.boxes, clusters.classes, clusters.scores, tracks.ids, tracks.velocities
        for box, label, score, identity, (vx, vy, _) in zip(
            *(column.tolist() for column in columns), strict=True
        ):
            cube = marker(header, "boxes", identity, Marker.CUBE, box, box[3:6], box[6])
            caption = marker(header, "labels", identity, Marker.TEXT_VIEW_FACING, box, (0.5, 0.5, 0.5), 0)
            detection = Detection3D(
                header=header, id=str(identity), results=[result := ObjectHypothesisWithPose()]
            )
            result.hypothesis.class_id, result.hypothesis.score = segment.label_table.name(label), score
            detection.bbox.center, detection.bbox.size = cube.pose, cube.scale
            caption.text = f"{result.hypothesis.class_id} {identity}"
            detections.append(detection)
            markers += [cube, caption]
            if (speed := float(np.hypot(vx, vy))) >= 0.3:
                markers.append(
                    marker(
                        header,
                        "velocities",
                        identity,
                        Marker.ARROW,
                        box,
                        (speed, 0.15, 0.15),
                        np.arctan2(vy, vx),
                    )
                )
        outputs[0].publish(Detection3DArray(header=header, detections=detections))
        outputs[1].publish(MarkerArray(markers=markers))

    node.create_subscription(PointCloud2, "points", on_cloud, 1)


if __name__ == "__main__":
    namespace, which, *arguments = sys.argv[1:]
    rclpy.init(args=[])
    peer = rclpy.create_node(which, namespace=namespace)
    {"echo": echo, "usual": usual, "cameras": cameras, "odometry": odometry}[which](peer, *arguments)
    tune_memory()  # as our nodes do
    try:
        rclpy.spin(peer)
    except (KeyboardInterrupt, rclpy.executors.ExternalShutdownException):
        sys.exit(0)
