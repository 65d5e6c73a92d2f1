"""Writes and reads bags with rosbags."""

from collections import defaultdict

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from gpu_perception import Cloud, Image
from gpu_perception.wire import Header, types
from gpu_perception.wire.sensor import encode_camera_info, encode_cloud, encode_image

from . import cameras, data, models, worlds

_LIVOX = {
    "CustomPoint": "uint32 offset_time,float32 x,float32 y,float32 z,uint8 reflectivity,uint8 tag,uint8 line",
    "CustomMsg": "std_msgs/Header header,uint64 timebase,uint32 point_num,uint8 lidar_id,uint8[3] rsvd,"
    "CustomPoint[] points",
}
_ADDED = {
    "tf2_msgs/msg/TFMessage": "geometry_msgs/TransformStamped[] transforms",
    "velodyne_msgs/msg/VelodyneScan": "std_msgs/Header header",
    types.DETECTIONS_2D: "std_msgs/Header header",  # enough to write its bytes
} | {
    f"livox_ros_driver{version}/msg/{name}": members
    for name, members in _LIVOX.items()
    for version in ("", 2)
}


def _types(distribution):
    store = get_typestore(distribution)
    for name, members in _ADDED.items():
        store.register(get_types_from_msg(members.replace(",", "\n"), name))
    return store


TYPES = _types(Stores.ROS2_HUMBLE)


def write(folder, rows, kind="MCAP"):
    """`rows` are (topic, type, seconds, CDR). `kind` is MCAP, SQLITE3 or ros1."""
    if kind == "ros1":
        path, store = folder / "drive.bag", _types(Stores.ROS1_NOETIC)
        bag = rosbag1.Writer(path)
    else:
        path, store = folder / "drive", TYPES
        bag = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[kind])
    connections = {}
    with bag:
        for topic, message_type, seconds, raw in rows:
            if topic not in connections:
                connections[topic] = bag.add_connection(topic, message_type, typestore=store)
            converted = TYPES.cdr_to_ros1(raw, message_type) if kind == "ros1" else raw
            bag.write(connections[topic], round(seconds * 1e9), converted)
    return path


def read(path):
    """By topic, the messages as the bag's own definitions decode them."""
    messages = defaultdict(list)
    with AnyReader([path]) as bag:
        for connection, _, raw in bag.messages():
            messages[connection.topic].append(bag.deserialize(raw, connection.msgtype))
    return messages


def make(message_type, **members):
    return TYPES.types[message_type](**members)


def header(seconds, frame):
    sec, nanosec = divmod(round(seconds * 1e9), 10**9)
    return make(
        "std_msgs/msg/Header",
        stamp=make("builtin_interfaces/msg/Time", sec=sec, nanosec=nanosec),
        frame_id=frame,
    )


def row(topic, seconds, message):
    return topic, message.__msgtype__, seconds, bytes(TYPES.serialize_cdr(message, message.__msgtype__))


def transform_row(topic, seconds, parent, child, translation, quaternion):
    transform = make(
        "geometry_msgs/msg/Transform",
        translation=make("geometry_msgs/msg/Vector3", **dict(zip("xyz", translation, strict=True))),
        rotation=make("geometry_msgs/msg/Quaternion", **dict(zip("xyzw", quaternion, strict=True))),
    )
    link = make(
        "geometry_msgs/msg/TransformStamped",
        header=header(seconds, parent),
        child_frame_id=child,
        transform=transform,
    )
    return row(topic, seconds, make("tf2_msgs/msg/TFMessage", transforms=[link]))


def image_row(topic, seconds, pixels, encoding=None):
    image = Image.from_array(pixels, encoding)
    return topic, types.IMAGE, seconds, encode_image(Header.at(round(seconds * 1e9), "camera"), image)


def with_depth(folder):
    """Three pictures, each with a depth image that was recorded a little later."""
    matrix = np.array([[100, 0, 32], [0, 100, 32], [0, 0, 1]])
    rows = [("/info", types.CAMERA_INFO, 1, encode_camera_info(Header.at(0, "camera"), 64, 64, matrix))]
    for frame in range(3):
        depth = image_row("/depth", 1 + frame, np.full((64, 64), 1000 + 500 * frame, np.uint16), "16UC1")
        rows += [image_row("/colour", 1 + frame, data.noise(64, 64, 3)), (*depth[:2], 1.1 + frame, depth[3])]
    return write(folder, rows)


def street_with_camera(folder, prefix="", frames=6, without=()):
    """A robot drives up to a parked car. Returns the bag, and a model that finds a car where that one is."""
    parked, rows = [worlds.box("car", 14, 0, (4.2, 1.8, 1.3), 0.2)], []
    odom, lidar, camera = (prefix + name for name in ("odom", "lidar", "camera"))
    rows.append(transform_row("/tf_static", 10, lidar, camera, (0, 0, 0), (-0.5, 0.5, -0.5, 0.5)))
    for frame in range(frames):
        seconds, mount = 10 + frame / 2, data.pose(x=frame / 10, z=1.2)
        points = worlds.cast([worlds.FLOOR, *parked, *worlds.person(-5, 2)], "64 beams", mount, frame).points
        seen_from, scanned_from = (Header.at(round(seconds * 1e9), name) for name in (camera, lidar))
        rows += [
            transform_row("/tf", seconds, odom, lidar, mount[:3, 3], (0, 0, 0, 1)),
            (
                "/front/camera_info",
                types.CAMERA_INFO,
                seconds,
                encode_camera_info(seen_from, 800, 600, cameras.K),
            ),
            (
                "/front/image",
                types.IMAGE,
                seconds,
                encode_image(seen_from, Image.from_array(np.zeros((600, 800), "u1"))),
            ),
            ("/points", types.CLOUD, seconds + 0.003, encode_cloud(scanned_from, Cloud.from_array(points))),
        ]
    box = (cameras.box_around(parked, mount @ cameras.OPTICAL) + np.array([0, 100] * 2)) * 64 / 800
    model = models.constant_model(folder / "car.onnx", [[*box, 0.9, 2]])
    return write(folder, [row for row in rows if row[0] not in without]), model
