"""How far each bearing from each sensor is free: the counterpart of bearings.cuh."""

from typing import NamedTuple

import numpy as np

from ...frames.sectors import sector_of
from ...gpu.arrays import HostArray
from . import constants as c


class Sights(NamedTuple):
    """Where some points lie from above, seen from their sensor or from the scan's origin."""

    directions: HostArray
    ranges: HostArray

    def extents(self, is_obstacle: HostArray, count: int) -> tuple[HostArray, HostArray]:
        """Each direction's nearest obstacle, or ∞, and its farthest return, or 0."""
        nearest, farthest = np.full(count, np.inf, np.float32), np.zeros(count, np.float32)
        np.minimum.at(nearest, self.directions[is_obstacle], self.ranges[is_obstacle])
        np.maximum.at(farthest, self.directions, self.ranges)
        return nearest, farthest


def from_sensor(x: HostArray, y: HostArray, sensors: HostArray | int) -> Sights:
    return Sights(sector_of(x, y, c.BEARINGS) + sensors * c.BEARINGS, np.sqrt(x * x + y * y))


def pass_under(
    sights: Sights, z: HostArray, is_obstacle: HostArray, nearest: HostArray, chosen: HostArray
) -> HostArray:
    """Whether the rays to the chosen points went under their bearings' nearest obstacles.

    `z` is measured from each point's own sensor.
    """
    fronts = np.flatnonzero(is_obstacle & (sights.ranges == nearest[sights.directions]))
    obstacle_z = np.full_like(nearest, np.inf)
    np.minimum.at(obstacle_z, sights.directions[fronts], z[fronts])
    own, ranges = sights.directions[chosen], sights.ranges[chosen]
    return (ranges > nearest[own]) & (z[chosen] * nearest[own] < obstacle_z[own] * ranges)


def free_ranges(nearest: HostArray, farthest: HostArray) -> HostArray:
    """For sensors by bearings. One that merely lies between two rays is as free as the lesser of them."""
    own, has_returns = np.minimum(nearest, farthest), farthest > 0
    sides = np.zeros((2, *own.shape), np.float32)
    for side, way in zip(sides, (-1, 1), strict=True):
        for step in range(c.WIDEST_GAP, 0, -1):
            np.putmask(side, np.roll(has_returns, way * step, axis=1), np.roll(own, way * step, axis=1))
    return np.where(has_returns, own, sides.min(axis=0))
