"""Finds where the floor ends along each bearing: the counterpart of drops.cuh."""

from typing import NamedTuple

import numpy as np

from ...gpu.arrays import HostArray
from . import constants as c
from .bearings import Sights
from .types import MapSettings

_NEAR, _FAR = np.float32(c.NEAR_DEPTH), np.float32(c.FAR_DEPTH)
_NEAR_END = np.float32(c.NEAR_RINGS) * _NEAR
_MIDDLES = np.arange(c.RINGS, dtype=np.float32) + np.float32(0.5)
RADII = np.maximum(_MIDDLES * _NEAR, (_MIDDLES - c.NEAR_RINGS) * _FAR + _NEAR_END)
_DEPTHS = np.where(_MIDDLES < c.NEAR_RINGS, _NEAR, _FAR)


class Drops(NamedTuple):
    """Each bearing's first, by its ranges. Without one, they are ∞."""

    safe: HostArray
    """How far the floor was seen before it."""
    crossing: HostArray
    """Where a ray went under the floor's level."""
    landing: HostArray
    """Where that ray ended; or 0 if it may be a reflection, which proves nothing against a known floor."""
    levels: HostArray
    """The floor's z before it."""

    @classmethod
    def none(cls, bearings: int) -> "Drops":
        return cls(*np.full((4, bearings), np.inf, np.float32))

    def confirmed(self) -> "Drops":
        """One counts if most of the five bearings around it agree, since stray returns come singly."""
        table = np.array(self).reshape(4, -1, c.BEARINGS)
        votes = sum(np.roll(table[0] < np.inf, step, axis=1) for step in range(-2, 3))
        found = table
        for step in 1, -1:
            found = np.where(found[0] < np.inf, found, np.roll(table, step, axis=2))
        return Drops(*np.where(votes >= 3, found, np.float32("inf")).reshape(4, -1))


def rings_of(ranges: HostArray) -> HostArray:
    """RINGS beyond the last."""
    rings = np.minimum(ranges / _NEAR, (ranges - _NEAR_END) / _FAR + c.NEAR_RINGS)
    return np.minimum(rings, c.RINGS).astype(np.intp)


class Rings(NamedTuple):
    """Rings by bearings."""

    bottoms: HostArray
    """The z of the returns that are no obstacles."""
    tops: HostArray
    had_floor: HostArray
    """In the memory."""

    @classmethod
    def of(cls, low: Sights, z: HostArray, had_floor: HostArray) -> "Rings":
        bearings = had_floor.shape[1]
        bottoms, depths = np.full((2, c.RINGS + 1, bearings), np.inf, np.float32)
        places = rings_of(low.ranges) * bearings + low.directions
        np.minimum.at(bottoms.ravel(), places, z)
        np.minimum.at(depths.ravel(), places, -z)
        return cls(bottoms[:-1], -depths[:-1], had_floor)


def follow_floor(
    rings: Rings, nearest: HostArray, eyes: HostArray, floor: float, settings: MapSettings
) -> tuple[Drops, HostArray]:
    """Outwards, up to the first obstacle or drop. `eyes` has the z of each bearing's sensor.

    Also returns the rings in which the floor was seen, with room for three more.
    """
    radii, depths = RADII[:, None], _DEPTHS[:, None]
    in_reach = (rings.bottoms < np.inf) & (radii - (depths + depths) < nearest)
    at_obstacle = radii + (depths + depths) > nearest
    known_until = np.maximum.accumulate(np.where(rings.had_floor & ~at_obstacle, radii, np.float32(0)))

    walk, has_floor = _Walk(eyes, floor, settings), np.zeros((c.RINGS + 3, len(eyes)), bool)
    with np.errstate(divide="ignore"):
        for ring in np.flatnonzero(in_reach.any(axis=1)).tolist():
            returns = in_reach[ring], rings.bottoms[ring], rings.tops[ring]
            has_floor[ring] = (
                walk.step(ring, *returns, at_obstacle[ring], known_until[ring]) & ~at_obstacle[ring]
            )
    return Drops(*np.where(walk.is_over, walk.drops, np.float32("inf"))), has_floor


class _Walk:
    """Of all bearings at once. drops.cuh has the same for one, and is the easier to read."""

    def __init__(self, eyes: HostArray, floor: float, settings: MapSettings) -> None:
        self._eyes, self._level = eyes, np.full_like(eyes, floor)
        self._min_drop, self._high = np.float32(settings.min_drop), np.float32(settings.max_obstacle_height)
        self._seen_at, self._safe, self._first_gap, self._first_depth = np.zeros((4, len(eyes)), np.float32)
        self.drops = np.zeros((4, len(eyes)), np.float32)
        self.is_over = np.zeros(len(eyes), bool)

    def step(
        self,
        ring: int,
        counts: HostArray,
        bottom: HostArray,
        top: HostArray,
        at_obstacle: HostArray,
        known_until: HostArray,
    ) -> HostArray:
        """Returns where the ring is floor."""
        radius, step, eye, level = RADII[ring], _DEPTHS[ring], self._eyes, self._level
        counts, gap = counts & ~self.is_over, radius - self._seen_at
        may_be_mirrored = at_obstacle | (level - bottom > self._high)
        floor_until = np.maximum(self._seen_at, known_until * may_be_mirrored) - step
        is_mirrored = eye + (bottom - eye) * (floor_until / radius) < level - 2 * c.ROUGHNESS
        goes_on = (gap < np.float32(1.5) * step) & (top >= level - self._min_drop)
        z = np.where(np.isnan(level) | is_mirrored | goes_on, top, bottom)
        depth = level - z

        is_low = counts & ~is_mirrored & (depth > np.maximum(self._min_drop, c.RAMP * gap + c.ROUGHNESS))
        is_floor = counts & ~(depth > c.RAMP * gap)
        is_pending = counts & (self._first_gap > 0)
        if is_low.any() or is_pending.any():
            is_sheer = is_low & (
                at_obstacle | (top - bottom > c.UPRIGHT) | (depth > c.CREST * gap + c.ROUGHNESS)
            )
            onwards = gap - self._first_gap
            is_due = is_pending & ~is_mirrored & ~is_sheer & (onwards >= np.minimum(self._first_gap / 2, 1))
            has_landed = is_due & (depth - self._first_depth < c.LEVEL * onwards)
            is_floor = (is_floor & ~is_pending) | (is_due & ~has_landed)

            crossing = radius * np.fmax(np.fmin((eye - level) / (eye - z), 1), 0)
            is_first = is_low & ~is_pending
            np.copyto(self.drops, [self._safe, crossing, radius * ~may_be_mirrored, level], where=is_first)
            np.putmask(self._first_gap, is_first, gap)
            np.putmask(self._first_depth, is_first, depth)
            self.is_over |= is_sheer | has_landed

        np.putmask(level, is_floor, z)
        self._seen_at[is_floor], self._safe[is_floor], self._first_gap[is_floor] = (
            radius,
            radius - step / 2,
            0,
        )
        return is_floor
