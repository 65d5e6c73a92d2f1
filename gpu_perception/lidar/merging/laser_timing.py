"""Finds out when a 2D laser's rays were really taken.

A LaserScan says that its first ray was taken first, at the stamp. Several drivers list the rays in reverse,
or stamp the end of the sweep. So two scans from different places are deskewed in each way, and aligned:

- In the wrong order a scan is bent, and fits worse however it is aligned.
- With the wrong stamp it is only displaced, by one sweep's motion. That shows when the speed has changed.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...frames import LaserScan, twist
from ...gpu.arrays import HostArray
from ..paired_test import PairedTest


class Timing(NamedTuple):
    is_reversed: bool
    is_stamped_at_end: bool

    def applied_to(self, scan: LaserScan) -> LaserScan:
        duration = scan.time_increment * (len(scan.ranges) - 1)
        start = -duration if self.is_stamped_at_end else 0.0
        if self.is_reversed:
            return scan._replace(time_increment=-scan.time_increment, first_time=start + duration)
        return scan._replace(first_time=start)


TIMINGS = {
    "start": Timing(False, False),
    "end": Timing(False, True),
    "reversed_start": Timing(True, False),
    "reversed_end": Timing(True, True),
}

_FULL_CIRCLE = 6.0  # radians; scanners with a narrower view keep to the message's definition
_KNOTS = np.linspace(-1, 1, 9)  # sweeps from the stamp
_RAYS = 500  # at most
_APART = 0.5, 0.4  # metres or radians between two scans that are compared
_KERNEL_WIDTHS = 0.5, 0.3, 0.2, 0.1, 0.05, 0.05  # metres, for each step of an alignment
_TELLING = 0.1  # metres by which the two stamps must differ in their displacement
_SURE = 3  # votes


class _Sweep(NamedTuple):
    scan: LaserScan
    path: HostArray
    """The sensor's poses in the fixed frame, at the knots."""

    @property
    def pose(self) -> HostArray:
        return self.path[len(_KNOTS) // 2]

    def points(self, timing: Timing, origin: HostArray) -> HostArray:
        """(n, 2), in the frame whose pose is `origin`."""
        cloud = timing.applied_to(self.scan).to_cloud()
        rays = np.flatnonzero(np.isfinite(cloud.xyz()).all(axis=0))
        rays = rays[:: math.ceil(len(rays) / _RAYS) or 1]
        sweeps = cloud.column("time").floats()[rays] / _duration(self.scan)
        rows = (twist.inverse(origin) @ self.path)[:, :2].reshape(len(_KNOTS), -1)
        poses = np.array([np.interp(sweeps, _KNOTS, column) for column in rows.T]).reshape(2, 4, -1)
        return (np.einsum("ijn,jn->in", poses[:, :3], cloud.xyz()[:, rays]) + poses[:, 3]).T


class LaserTiming:
    """Of one sensor."""

    def __init__(self) -> None:
        self._order = PairedTest(2)
        self._votes_for_end = 0
        self._reference: _Sweep | None = None

    @property
    def is_reversed(self) -> bool | None:
        return None if (winner := self._order.winner()) is None else bool(winner)

    @property
    def is_settled(self) -> bool:
        return self.is_reversed is not None and abs(self._votes_for_end) >= _SURE

    def best(self, scan: LaserScan) -> Timing | None:
        """None while deskewing could make the scan worse."""
        is_reversed = self.is_reversed
        if is_reversed is None and abs(scan.angle_increment) * len(scan.ranges) > _FULL_CIRCLE:
            return None
        if is_reversed and not self._votes_for_end:
            return None
        return Timing(bool(is_reversed), self._votes_for_end > 0)

    def learn(self, scan: LaserScan, poses_at: Callable[[HostArray], HostArray]) -> None:
        """`poses_at` gives the sensor's poses in a fixed frame, up to a sweep before and after the stamp."""
        if reference := self._reference:
            shift, turn = twist.lengths(twist.log(twist.inverse(reference.pose) @ poses_at(np.zeros(1))[0]))
            if shift < _APART[0] and turn < _APART[1]:
                return
        self._reference = _Sweep(scan, poses_at(_KNOTS * _duration(scan)))
        if reference:
            self._compare(self._reference, reference)

    def _compare(self, sweep: _Sweep, reference: _Sweep) -> None:
        pairs = [
            [one.points(timing, reference.pose) for one in (sweep, reference)] for timing in TIMINGS.values()
        ]
        if min(map(len, pairs[0])) < 20:
            return
        all_fits, all_displacements = zip(*(_align(*pair) for pair in pairs), strict=True)
        fits = np.reshape(all_fits, (2, 2, -1)).mean(axis=1)
        self._order.add(fits)
        at_start, at_end = np.reshape(all_displacements, (2, 2))[fits.sum(axis=1).argmax()].tolist()
        if abs(at_start - at_end) > max(_TELLING, 2 * min(at_start, at_end)):
            self._votes_for_end += 1 if at_end < at_start else -1


def _duration(scan: LaserScan) -> float:
    return abs(scan.time_increment) * len(scan.ranges)


def _align(points: HostArray, reference: HostArray) -> tuple[HostArray, float]:
    """Point-to-line ICP. Returns each point's fit from 0 to 1, and how far the points have moved."""
    from scipy.spatial import cKDTree

    along = np.roll(reference, -2, axis=0) - np.roll(reference, 2, axis=0)
    all_normals = along[:, ::-1] * (1, -1) / np.linalg.norm(along, axis=1, keepdims=True).clip(1e-6)
    tree, moved = cKDTree(reference), points
    for width in _KERNEL_WIDTHS:
        distances, nearest = tree.query(moved)
        normals, across = all_normals[nearest], moved[:, ::-1] * (-1, 1)
        residuals = ((moved - reference[nearest]) * normals).sum(axis=1)
        fits = np.where(distances < 0.3 + 2 * width, 1 / (1 + (residuals / width) ** 2) ** 2, 0)
        jacobians = np.column_stack([normals, (across * normals).sum(axis=1)])
        step = np.linalg.solve(jacobians.T * fits @ jacobians + np.eye(3), -(fits * residuals) @ jacobians)
        moved = moved + step[:2] + step[2] * across
    return fits, float(np.linalg.norm(moved - points, axis=1).mean())
