"""What the merged cloud does not tell a mapper: which rays hit nothing, and which sensors fail."""

from collections.abc import Sequence

import numpy as np

from ...frames import Cloud, LaserScan, as_transform
from ...frames.viewpoints import VIEWPOINT_FIELDS
from ...gpu.arrays import HostArray
from ...lidar.merging import Reading

_POINT = np.dtype(
    [*((name, np.float32) for name in ("x", "y", "z", *VIEWPOINT_FIELDS)), ("sensor", np.uint32)]
)
_NO_RAYS, _NO_POINTS = np.empty((0, 6)), Cloud.from_array(np.empty(0, _POINT))


def open_rays(reading: Reading | None) -> HostArray:
    """(n, 6): the end and the start of each, in the merged cloud's frame."""
    if not reading or not isinstance(reading.data, LaserScan) or not len(ends := reading.data.open_rays()):
        return _NO_RAYS
    pose = as_transform(reading.pose_at_stamp)
    assert pose
    return np.hstack([pose.apply(ends), np.broadcast_to(pose.translation, ends.shape)])


def coverage(rays: Sequence[HostArray], failing: Sequence[int]) -> Cloud:
    """The open rays of each sensor; or else a point of NaN for each that fails."""
    parts = {number: np.full((1, 6), np.nan) for number in failing} or dict(enumerate(rays))
    if not (count := sum(map(len, parts.values()))):
        return _NO_POINTS
    points = np.empty(count, _POINT)
    points.view(np.float32).reshape(-1, 7)[:, :6] = np.vstack(list(parts.values()))
    points["sensor"] = np.repeat(list(parts), list(map(len, parts.values())))
    return Cloud.from_array(points)


def has_failure(cloud: Cloud) -> bool:
    return bool(cloud) and bool(np.isnan(cloud.column("x").floats()[0]))
