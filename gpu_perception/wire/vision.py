"""vision_msgs: Detection2DArray and Detection3DArray, with one hypothesis for each detection."""

from collections.abc import Sequence

import numpy as np

from ..gpu.arrays import HostArray
from .cdr import Bytes, Header, Writer, strings, words


def poses_and_sizes(boxes: HostArray) -> HostArray:
    """From (m, 7) boxes to (m, 10): position, quaternion and size."""
    shapes, half_yaw = np.zeros((len(boxes), 10)), np.multiply(boxes[:, 6], 0.5, dtype=np.float64)
    shapes[:, :3], shapes[:, 7:] = boxes[:, :3], boxes[:, 3:6]
    shapes[:, 5], shapes[:, 6] = np.sin(half_yaw), np.cos(half_yaw)
    return shapes


def encode_detections_2d(
    header: Header, boxes: HostArray, names: Sequence[str], scores: HostArray, ids: Sequence[str]
) -> Bytes:
    """`boxes` are x1, y1, x2, y2."""
    shapes, low, high = np.zeros((len(boxes), 5)), boxes[:, :2].astype(np.float64), boxes[:, 2:]
    shapes[:, :2], shapes[:, 3:] = (low + high) / 2, high - low
    return _encode(header, names, scores, 0, shapes, ids)


def encode_detections_3d(
    header: Header,
    boxes: HostArray,
    centroids: HostArray,
    names: Sequence[str],
    scores: HostArray,
    ids: Sequence[str],
) -> Bytes:
    """The hypothesis's pose is the centroid."""
    return _encode(header, names, scores, centroids, poses_and_sizes(boxes), ids)


def _encode(
    header: Header,
    names: Sequence[str],
    scores: HostArray,
    positions: HostArray | float,
    shapes: HostArray,
    ids: Sequence[str],
) -> Bytes:
    # score, position, orientation, a covariance of zeros, and the box
    numbers = np.zeros((len(names), 44 + shapes.shape[1]))
    numbers[:, 0], numbers[:, 1:4], numbers[:, 7], numbers[:, 44:] = scores, positions, 1, shapes
    writer = Writer()
    writer.header(header)
    writer.put("I", len(names))
    writer.rows(words(header, 1), strings(names), numbers, strings(ids))
    return writer.finish()
