"""The obstacles that are remembered, one in each voxel: the counterpart of marks.cuh.

A mark spans the heights at which its surface was seen, and only a ray through that span clears it.
So any beam clears a person, while those that pass over and under a table's top leave it alone.
"""

from typing import NamedTuple

import numpy as np

from ...frames.ego_box import in_ego_box
from ...gpu.arrays import HostArray
from . import constants as c
from .geometry import Geometry
from .range_images import Directions, RangeImages, range_noise
from .types import MapSettings
from .window import Window, apply, cells_at

_NONE = 2**30


class Marks(NamedTuple):
    xyz: HostArray
    """In the memory."""
    heights: HostArray
    """Above the ground."""
    bottoms: HostArray
    """The z of its span's ends."""
    tops: HostArray
    first_seen: HostArray
    last_seen: HostArray

    @classmethod
    def at(cls, xyz: HostArray, heights: HostArray, now: int) -> "Marks":
        return cls(xyz, heights, xyz[2].copy(), xyz[2].copy(), *np.full((2, len(heights)), now, np.int32))

    def where(self, chosen: HostArray) -> "Marks":
        return Marks(*(part.compress(chosen, axis=-1) for part in self))

    def followed_by(self, others: "Marks") -> "Marks":
        return Marks(*map(np.hstack, zip(self, others, strict=True)))


def voxels_of(xyz: HostArray, heights: HostArray, settings: MapSettings) -> HostArray:
    """Of obstacles in the memory; negative outside it."""
    above = heights - np.float32(settings.min_obstacle_height)
    layers = (above * np.float32(settings.layers_per_metre)).clip(0, c.LAYERS - 1).astype(np.intp)
    return cells_at(xyz, settings) * c.LAYERS + layers


def find(wanted: HostArray, voxels: HostArray) -> HostArray:
    """Where each is among some different voxels, or −1."""
    order = np.append(np.argsort(voxels), -1)
    places = order[np.searchsorted(voxels[order[:-1]], wanted)]
    return np.where(np.append(voxels, _NONE)[places] == wanted, places, -1)


def widen_spans(marks: Marks, seen: Directions, images: RangeImages, settings: MapSettings) -> HostArray:
    """Of new marks: up and down to the next beams, where those hit the same surface.

    Returns which have room for a beam under them.
    """
    rays = images.below(seen), images.above(seen, skip=1)
    gaps = [np.abs(ray.sines - seen.sines) * seen.ranges for ray in rays]
    is_planar = np.isnan(gaps[0]) & np.isnan(gaps[1])
    otherwise = is_planar * (c.PLANAR_SPAN + c.PLANAR_SPAN_SLOPE * seen.ranges)
    down, up = (
        np.where(np.abs(ray.ranges - seen.ranges) < range_noise(seen.ranges) + gap, gap, otherwise)
        for ray, gap in zip(rays, gaps, strict=True)
    )
    down = np.minimum(down, marks.heights - np.float32(settings.min_obstacle_height))
    np.minimum(marks.bottoms, marks.xyz[2] - down, out=marks.bottoms)
    np.maximum(marks.tops, marks.xyz[2] + up, out=marks.tops)
    return marks.heights > np.fmin(gaps[0], np.float32(c.AIRBORNE))


class Review:
    """Holds the last frame's marks against this frame's."""

    def __init__(
        self, images: RangeImages, geometry: Geometry, window: Window, settings: MapSettings
    ) -> None:
        self._images, self._geometry, self._window, self._settings = images, geometry, window, settings
        self._blocks = settings.blocks + 2  # with a rim

    def survivors(self, old: Marks, new: Marks) -> Marks:
        """The old marks that stay. One that a new mark replaces leaves it its history."""
        # Beams reach the parts of a box at different times, so its whole block counts as old as the oldest.
        oldest = np.full(self._blocks**2, _NONE, np.int32)
        np.minimum.at(oldest, self._blocks_of(old, self._settings.block_side, self._blocks), old.first_seen)
        old = self._hand_down(old, new)
        is_passed, is_hit, is_in_view = self._look_at(old)
        old.last_seen[is_hit] = self._window.now

        # A mark right beside a new one may only be misplaced. If it is a mover's, its turn soon comes.
        width = self._settings.side + 2
        is_taken = np.zeros(width**2, bool)
        is_taken[self._blocks_of(new, 1, width)] = True
        is_safe = is_hit | (
            is_passed & _around(is_taken, width, np.logical_or)[self._blocks_of(old, 1, width)]
        )
        leavers = old.where(is_passed & is_in_view & ~is_safe)
        return old.where(is_safe | ~(is_passed | self._go_with(old, leavers, oldest)))

    def are_alone(self, old: Marks, new: Marks) -> HostArray:
        """Which new marks are a mere point, and have no other within reach."""
        blocks = [self._blocks_of(marks, self._settings.block_side, self._blocks) for marks in (new, old)]
        counts = _around(np.bincount(np.hstack(blocks), minlength=self._blocks**2), self._blocks, np.add)
        return (counts[blocks[0]] == 1) & (new.tops - new.bottoms < c.AIM)

    def moved(self, marks: Marks) -> Marks:
        """With the window, and without those that no longer count."""
        settings, moved = self._settings, np.array(self._window.moved, np.float32)[:, None]
        marks = marks._replace(
            xyz=marks.xyz - moved, bottoms=marks.bottoms - moved[2], tops=marks.tops - moved[2]
        )
        low, high = np.float32(settings.min_obstacle_height), np.float32(settings.max_obstacle_height)
        counts = (cells_at(marks.xyz, settings) >= 0) & (marks.heights >= low) & (marks.heights <= high)
        if settings.ego_box:
            shift = np.array(self._geometry.shift, np.float32)[:, None]
            counts &= ~in_ego_box(apply(self._window.from_memory, marks.xyz) + shift, settings.ego_box)
        return marks.where(counts)

    def _hand_down(self, old: Marks, new: Marks) -> Marks:
        """Returns those that have no heir."""
        heirs = find(*(voxels_of(marks.xyz, marks.heights, self._settings) for marks in (old, new)))
        has_heir = heirs >= 0
        replaced, heirs = old.where(has_heir), heirs[has_heir]
        layer = 1 / np.float32(self._settings.layers_per_metre)
        np.minimum.at(new.bottoms, heirs, np.maximum(replaced.bottoms, replaced.xyz[2] - layer))
        np.maximum.at(new.tops, heirs, np.minimum(replaced.tops, replaced.xyz[2] + layer))
        np.minimum.at(new.first_seen, heirs, replaced.first_seen)
        return old.where(~has_heir)

    def _look_at(self, marks: Marks) -> HostArray:
        """For each: did a ray go through it, did one end on it, and was the first well within its view?"""
        middles = apply(self._window.from_memory, (*marks.xyz[:2], (marks.bottoms + marks.tops) / 2))
        is_passed, is_hit, is_in_view = verdicts = np.zeros((3, len(marks.heights)), bool)
        for sensor, eye in enumerate(self._geometry.sensors.offsets):
            seen = Directions.of(middles - eye[:, None], sensor)
            aim, noise = c.AIM + c.AIM_SLOPE * seen.ranges, range_noise(seen.ranges)
            half = np.maximum((marks.tops - marks.bottoms) / 2 * (1 - seen.sines * seen.sines) - aim, aim)
            passes = np.zeros_like(is_passed)
            for ray in self._images.below(seen), self._images.above(seen, skip=0):
                miss, beyond = np.abs(ray.sines - seen.sines) * seen.ranges, ray.ranges - seen.ranges
                passes |= (miss <= half) & (beyond > noise)
                is_hit |= (miss <= half + aim) & (np.abs(beyond) <= noise)
            is_passed |= passes
            is_in_view[passes] |= self._images.surround(Directions(*(part[passes] for part in seen)))
        return verdicts

    def _go_with(self, marks: Marks, leavers: Marks, oldest: HostArray) -> HostArray:
        """What was seen only while a leaver stood right there was a part of it, such as its foot."""
        if not len(leavers.heights):
            return np.zeros(len(marks.heights), bool)
        own, theirs = (
            self._blocks_of(one, self._settings.block_side, self._blocks) for one in (marks, leavers)
        )

        def least_nearby(values: HostArray) -> HostArray:
            least = np.full(self._blocks**2, _NONE, values.dtype)
            np.minimum.at(least, theirs, values)
            return _around(least, self._blocks, np.minimum)[own]

        came, left = least_nearby(leavers.first_seen), -least_nearby(-leavers.last_seen)
        is_tall = -least_nearby(-leavers.tops) - least_nearby(leavers.bottoms) >= c.TALL
        return is_tall & (oldest[own] >= came - c.SLACK) & (marks.last_seen <= left + c.SLACK)

    def _blocks_of(self, marks: Marks, side: int, width: int) -> HostArray:
        """In a table of that width, which has a rim."""
        rows, columns = np.divmod(cells_at(marks.xyz, self._settings), self._settings.side)
        return (rows // side + 1) * width + columns // side + 1


def _around(table: HostArray, width: int, combine: np.ufunc) -> HostArray:
    """Of each item and its eight neighbours."""
    for step in 1, width:
        table = combine(table, combine(np.roll(table, step), np.roll(table, -step)))
    return table
