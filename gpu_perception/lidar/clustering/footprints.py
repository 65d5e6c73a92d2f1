"""Convex footprints, for things that a box suits badly. They are made on the host, and only on request."""

import cv2
import numpy as np

from ...gpu.arrays import HostArray
from .groups import by_group


def convex_hulls(xy: HostArray, cluster_of: HostArray, count: int, shift: HostArray) -> list[HostArray]:
    members = by_group(cluster_of, count)
    ends = np.bincount(cluster_of[members], minlength=count).cumsum()
    groups = np.split(np.ascontiguousarray(xy.take(members, axis=1).T), ends)[:-1]
    return [(cv2.convexHull(points)[:, 0] + shift).astype(np.float32) for points in groups]
