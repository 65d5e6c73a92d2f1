"""How far each bearing from each sensor is free: the counterpart of bearings.cuh."""

from typing import NamedTuple

import numpy as np

from ...frames.sectors import sector_of
from ...gpu.arrays import HostArray
from . import constants as c

_NEAR, _FAR = np.float32(c.NEAR_DEPTH), np.float32(c.FAR_DEPTH)
_NEAR_END = np.float32(c.NEAR_RINGS) * _NEAR
_MIDDLES = np.arange(c.RINGS, dtype=np.float32) + np.float32(0.5)
_RADII = np.maximum(_MIDDLES * _NEAR, (_MIDDLES - c.NEAR_RINGS) * _FAR + _NEAR_END)
_DEPTHS = np.where(_MIDDLES < c.NEAR_RINGS, _NEAR, _FAR)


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


class Drops(NamedTuple):
    """Each bearing's first."""

    edges: HostArray
    """Its range, or ∞. One in the blind circle is put where the ray passed the floor's level."""
    levels: HostArray
    """The floor's z before it."""
    safe_ranges: HostArray
    """How far the floor was seen before it, or ∞."""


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


def find_drops(
    low: Sights, z: HostArray, nearest: HostArray, sensor_heights: HostArray, floor: float, min_drop: float
) -> Drops:
    """Follows the floor outwards, up to the first obstacle, for as long as it falls no faster than a ramp.

    `low` are the returns at the floor or under it.
    """
    rings = np.minimum(low.ranges / _NEAR, (low.ranges - _NEAR_END) / _FAR + c.NEAR_RINGS)
    lowest, depths = np.full((2, c.RINGS + 1, len(nearest)), np.inf, np.float32)
    places = np.minimum(rings, c.RINGS).astype(np.intp) * len(nearest) + low.directions
    np.minimum.at(lowest.ravel(), places, z)
    np.minimum.at(depths.ravel(), places, -z)

    drop = np.float32(min_drop)
    level, seen_at = np.full(len(nearest), floor, np.float32), np.zeros_like(nearest)
    edges = np.full_like(nearest, np.inf)
    for radius, step, bottom, top in zip(_RADII, _DEPTHS, lowest, -depths, strict=False):
        counts = (bottom < np.inf) & (edges == np.inf) & (radius - (step + step) < nearest)
        gap = radius - seen_at
        # Where the floor goes on, lower returns are reflections in it.
        z = np.where(np.isnan(level) | ((gap < np.float32(1.5) * step) & (top >= level - drop)), top, bottom)
        is_floor = counts & ~(z < level - np.float32(c.RAMP) * gap)
        falls = counts & (z < level - np.maximum(drop, np.float32(c.RAMP) * gap + np.float32(c.ROUGHNESS)))
        with np.errstate(divide="ignore"):
            passed = radius * np.fmax(np.fmin((sensor_heights - level) / (sensor_heights - z), 1), 0)
        np.putmask(edges, falls, np.where(seen_at > 0, seen_at, passed))
        np.putmask(level, is_floor, z)
        seen_at[is_floor] = radius
    return Drops(edges, level, np.where(edges < np.inf, seen_at, edges))
