"""vision_msgs: Detection2DArray and Detection3DArray, with one hypothesis for each detection."""

from collections.abc import Sequence

import numpy as np

from ..gpu.arrays import HostArray
from .cdr import Header, Writer, words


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
    return _encode(header, names, scores, np.zeros((len(boxes), 3)), shapes, ids)


def encode_detections_3d(
    header: Header,
    boxes: HostArray,
    centroids: HostArray,
    names: Sequence[str],
    scores: HostArray,
    ids: Sequence[str],
) -> bytes:
    """The hypothesis's pose is the centroid."""
    return _encode(header, names, scores, centroids, poses_and_sizes(boxes), ids)


def _encode(
    header: Header,
    names: Sequence[str],
    scores: HostArray,
    positions: HostArray,
    shapes: HostArray,
    ids: Sequence[str],
) -> bytes:
    # score, position, orientation, a covariance of zeros, and the box
    numbers = np.zeros((len(names), 44 + shapes.shape[1]))
    numbers[:, 0], numbers[:, 1:4], numbers[:, 7], numbers[:, 44:] = scores, positions, 1, shapes
    writer = Writer()
    writer.header(header)
    writer.put("I", len(names))
    writer.rows(len(names), words(header, 1), names, numbers, ids)
    return writer.finish()
