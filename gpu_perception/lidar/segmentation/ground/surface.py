"""Step 3, second half: from the sweep to the height of the ground in each cell, above the plane."""

import functools

import cv2
import numpy as np

from ....gpu.arrays import HostArray
from ..types import SegmenterSettings
from . import constants as c
from . import grid
from .cells import Cells
from .plane import Plane
from .sweep import sweep


def _thicknesses(ground_thickness: float, known_floor: Plane | None) -> HostArray:
    """For each ring. A floor that is known needs only room for the sensor's noise, near the robot."""
    usual = np.full(c.RINGS, ground_thickness, np.float32)
    if not known_floor:
        return usual
    noise = np.maximum(np.full_like(usual, known_floor.roughness), c.FLOOR_THICKNESS)
    beyond = c.BEYOND_FLOOR_SLOPE * np.maximum(grid.RADII - c.FLOOR_RADIUS, 0)
    return np.minimum(usual, noise + c.FLOOR_THICKNESS_SLOPE * grid.RADII + beyond)


def find_surface(
    cells: Cells, plane: Plane, is_known: bool, settings: SegmenterSettings
) -> tuple[HostArray, HostArray]:
    """The ground's level and its thickness in each cell. `is_known`: the plane is the robot's floor."""
    thickness = _thicknesses(settings.ground_thickness, plane if is_known else None)
    trust = thickness / max(settings.ground_thickness, 0.001)  # scales what it may rise between two sightings
    levels, seen, grades = sweep(cells, plane, thickness, trust, settings.max_slope, is_known)
    levels, thickness = _interpolate(levels, seen), thickness[: len(levels), None]
    if not is_known:
        return _cut_narrow_rises(levels, seen, grades, settings.max_slope), thickness.repeat(
            c.SECTORS, axis=1
        )
    is_floor = seen & (np.abs(levels) <= c.STEP * thickness)  # which is no narrow rise, even beside a hole
    floor = np.where(is_floor, np.minimum(levels, 0), -np.inf)
    surface = np.maximum(_cut_narrow_rises(levels, seen, grades, settings.max_slope), floor)
    return _without_bias(surface, cells, thickness), _widened(
        thickness, surface, cells, seen, grades, settings
    )


def _without_bias(surface: HostArray, cells: Cells, thickness: HostArray) -> HostArray:
    """A cell's lowest return lies a little under a known floor, by the sensor's noise."""
    noise = np.minimum(np.abs(cells.top - cells.lowest) / 2, thickness)
    lifted = np.maximum(surface, np.minimum(surface + noise, -c.FLOOR_BIAS))
    return np.where(surface >= -2 * thickness, lifted, surface)


def _widened(
    thickness: HostArray,
    surface: HostArray,
    cells: Cells,
    seen: HostArray,
    grades: HostArray,
    settings: SegmenterSettings,
) -> HostArray:
    """A known floor is thin, so it needs room for slopes and for the noise of far returns."""
    steps = np.abs(np.diff(surface, axis=0, prepend=np.float32(0), append=surface[-1:]))
    steepest = settings.max_slope * grid.DEPTHS[: len(surface), None]
    slopes = np.maximum(np.minimum(np.minimum(steps[:-1], steps[1:]), steepest), grades * steepest)
    thickness = np.maximum(thickness + slopes * seen, c.SPREAD_FACTOR * _spreads(cells, seen))
    return np.minimum(thickness, np.float32(settings.ground_thickness))


def _spreads(cells: Cells, seen: HostArray) -> HostArray:
    """The mean span of the ground's cells beside each. A low thing's face shows in two rings at most."""
    counts = seen & cells.flat & (cells.top >= cells.lowest)
    millimetres = np.zeros(counts.shape, np.int32)
    millimetres[counts] = np.rint((cells.top[counts] - cells.lowest[counts]) * 1000)
    width = 2 * c.SPREAD_SECTORS + 1
    padded = np.pad([millimetres, counts], [(0, 0), (0, 0), (c.SPREAD_SECTORS + 1, c.SPREAD_SECTORS)], "wrap")
    sums = padded.cumsum(axis=2)
    total, count = (sums[..., width:] - sums[..., :-width]).astype(np.float32)
    means = total / (1000 * np.maximum(count, 1))
    before = np.pad(means, [(2, 0), (0, 0)])
    return np.minimum(means, np.minimum(before[1:-1], before[:-2]))


def _interpolate(levels: HostArray, seen: HostArray) -> HostArray:
    """Between the sightings of each sector, and from the plane under the robot to the first."""
    rings = np.arange(len(levels), dtype=np.int16)[:, None]
    before = np.maximum.accumulate((rings + 1) * seen, axis=0) - 1
    behind = c.RINGS - np.maximum.accumulate(((c.RINGS - rings) * seen)[::-1], axis=0)[::-1]
    between = np.flatnonzero(~seen & (behind < c.RINGS))
    back = (rings - before).ravel()[between].astype(np.int32)
    ahead = (behind - rings).ravel()[between].astype(np.int32)
    cells = np.append(levels, np.zeros(c.SECTORS, np.float32))  # ring -1 is the plane
    start, end = cells[between - back * c.SECTORS], cells[between + ahead * c.SECTORS]
    share = back.astype(np.float32) / (back + ahead).astype(np.float32)
    levels.ravel()[between] = start + (end - start) * share
    return levels


def _cut_narrow_rises(levels: HostArray, seen: HostArray, grades: HostArray, max_slope: float) -> HostArray:
    """A morphological opening along each ring. A narrow ramp is spared, since it goes on rising."""
    margin = 2 * c.NARROW_SECTORS
    around = np.hstack([levels[:, -margin:], levels, levels[:, :margin]])
    for reach, rings in _rings_by_reach():
        if rings.start < len(levels):
            around[rings] = cv2.morphologyEx(
                around[rings], cv2.MORPH_OPEN, np.ones((1, 2 * reach + 1), np.uint8)
            )
    np.copyto(around[:, margin:-margin], levels, where=seen & (grades > 0))
    onwards = np.diff(levels, axis=0, append=levels[-1:])
    climbs = np.minimum(np.maximum(onwards, 0), max_slope * grid.DEPTHS[: len(levels), None]) * seen
    surface = np.zeros(c.SECTORS, np.float32)
    for opened, level, climb in zip(around[:, margin:-margin], levels, climbs, strict=True):
        surface = np.maximum(opened, np.minimum(level, surface + climb), out=level)
    return levels


@functools.cache
def _rings_by_reach() -> list[tuple[int, slice]]:
    """The opening's half width in sectors, for each run of rings."""
    narrow = np.minimum(c.NARROW + c.NARROW_SLOPE * grid.RADII, c.NARROW_LIMIT)
    reaches = np.minimum(narrow / grid.WIDTHS + 0.5, c.NARROW_SECTORS).astype(int)
    runs = np.stack(np.unique(reaches, return_index=True, return_counts=True), axis=1).tolist()
    return [(reach, slice(first, first + count)) for reach, first, count in runs]
