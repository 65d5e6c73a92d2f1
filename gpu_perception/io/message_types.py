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


@functools.cache
def type_store() -> Typestore:
    store = get_typestore(Stores.ROS2_HUMBLE)
    vision: dict[str, Any] = {}
    for name, members in _VISION_MSGS.items():
        vision |= get_types_from_msg(members.replace(", ", "\n"), f"vision_msgs/msg/{name}")
    store.register(vision)
    return store
