"""vision_msgs: Detection2DArray and Detection3DArray, with one hypothesis for each detection."""

from collections.abc import Sequence

import numpy as np

from ..gpu.arrays import HostArray
from .cdr import HEADER, Header, Writer, text

# results: their count, class_id, score, pose, and a covariance of 36 zeros
_RESULTS = "I $d 7d 288x"
_DETECTION_2D = f"{HEADER} {_RESULTS} 5d $"  # bbox: x, y, theta, size; id
_DETECTION_3D = f"{HEADER} {_RESULTS} 10d $"  # bbox: pose, size; id


def poses_and_sizes(boxes: HostArray) -> HostArray:
    """From (m, 7) boxes to (m, 10): position, quaternion and size."""
    half_yaw, zero = boxes[:, 6].astype(np.float64) / 2, np.zeros(len(boxes))
    return np.column_stack([boxes[:, :3], zero, zero, np.sin(half_yaw), np.cos(half_yaw), boxes[:, 3:6]])


def encode_detections_2d(
    header: Header, boxes: HostArray, names: Sequence[str], scores: HostArray, ids: Sequence[str]
) -> bytes:
    """`boxes` are x1, y1, x2, y2."""
    low, high = np.hsplit(boxes.astype(np.float64), 2)
    shapes = np.column_stack([(low + high) / 2, np.zeros(len(boxes)), high - low])
    return _encode(_DETECTION_2D, header, names, scores, np.zeros((len(boxes), 3)), shapes, ids)


def encode_detections_3d(
    header: Header,
    boxes: HostArray,
    centroids: HostArray,
    names: Sequence[str],
    scores: HostArray,
    ids: Sequence[str],
) -> bytes:
    """The hypothesis's pose is the centroid."""
    return _encode(_DETECTION_3D, header, names, scores, centroids, poses_and_sizes(boxes), ids)


def _encode(
    form: str,
    header: Header,
    names: Sequence[str],
    scores: HostArray,
    positions: HostArray,
    shapes: HostArray,
    ids: Sequence[str],
) -> bytes:
    writer, stamp = Writer(), header.values
    writer.put(f"{HEADER} I", *stamp, len(names))
    unrotated = np.broadcast_to([0, 0, 0, 1], (len(names), 4))
    rows = np.column_stack([scores, positions, unrotated, shapes]).tolist()
    for name, numbers, identity in zip(names, rows, ids, strict=True):
        writer.put(form, *stamp, 1, text(name), *numbers, text(identity))
    return writer.finish()
