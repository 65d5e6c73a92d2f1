"""The message definitions that reading and writing bags needs."""

import functools
from typing import Any

from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

_DETECTION = "std_msgs/Header header, ObjectHypothesisWithPose[] results, {} bbox, string id"
_VISION_MSGS = {  # which rosbags lacks
    "Point2D": "float64 x, float64 y",
    "Pose2D": "Point2D position, float64 theta",
    "BoundingBox2D": "Pose2D center, float64 size_x, float64 size_y",
    "BoundingBox3D": "geometry_msgs/Pose center, geometry_msgs/Vector3 size",
    "ObjectHypothesis": "string class_id, float64 score",
    "ObjectHypothesisWithPose": "ObjectHypothesis hypothesis, geometry_msgs/PoseWithCovariance pose",
    "Detection2D": _DETECTION.format("BoundingBox2D"),
    "Detection3D": _DETECTION.format("BoundingBox3D"),
    "Detection2DArray": "std_msgs/Header header, Detection2D[] detections",
    "Detection3DArray": "std_msgs/Header header, Detection3D[] detections",
}
_LIVOX_MSGS = {
    "CustomPoint": "uint32 offset_time, float32 x, float32 y, float32 z, "
    "uint8 reflectivity, uint8 tag, uint8 line",
    "CustomMsg": "std_msgs/Header header, uint64 timebase, uint32 point_num, uint8 lidar_id, uint8[3] rsvd, "
    "CustomPoint[] points",
}
_PACKAGES = {"vision_msgs": _VISION_MSGS, "livox_ros_driver": _LIVOX_MSGS, "livox_ros_driver2": _LIVOX_MSGS}


@functools.cache
def type_store() -> Typestore:
    store = get_typestore(Stores.ROS2_HUMBLE)
    added: dict[str, Any] = {}
    for package, messages in _PACKAGES.items():
        for name, members in messages.items():
            added |= get_types_from_msg(members.replace(", ", "\n"), f"{package}/msg/{name}")
    store.register(added)
    return store
