"""Step 3, first half: all sectors follow the ground outwards.

A sector has the `level` of the nearest ground so far, the `slack` by which the slope lets it have changed
since, and a `ceiling` that all returns so far put on it, also those of other sectors.

The loop's time is NumPy's overhead for each call, which is least between whole rows and with putmask.
"""

from typing import NamedTuple

import numpy as np

from ....gpu.arrays import HostArray
from . import constants as c
from . import grid
from .cells import Cells
from .plane import Plane

_DROP, _FALL, _BESIDE_OBSTACLES = (
    np.full(c.SECTORS, value, np.float32) for value in (c.DROP, c.FALL, c.BESIDE_OBSTACLES)
)
# Slack and ceiling lie in one row, since they spread alike.
_SLACK, _CEILING = np.s_[: c.SECTORS], np.s_[c.SECTORS :]
_LEFT, _RIGHT = (np.roll(np.arange(2 * c.SECTORS).reshape(2, -1), by, axis=1).ravel() for by in (1, -1))


class _Candidates(NamedTuple):
    """Each cell's returns, above the plane."""

    shown: HostArray
    hidden: HostArray
    """−∞ unless it is lower than that."""
    top: HostArray
    """∞ unless it is so much higher that the rest may be reflections."""
    flat_from: HostArray
    """The cell is flat if its lowest return is no lower than this."""
    grade: HostArray
    """The share of `max_slope` at which a ramp goes on from it, or 0."""


def sweep(
    cells: Cells, plane: Plane, thickness: HostArray, trust: HostArray, max_slope: float, is_known: bool
) -> tuple[HostArray, HostArray, HostArray]:
    """Each cell's level, whether the ground was seen in it, and its grade."""
    candidates, rings = _subtract_plane(cells, plane, max_slope if is_known else 0), len(cells.flat)
    outwards, sideways, steps = max_slope * grid.DEPTHS, max_slope * grid.WIDTHS, c.STEP * thickness
    rises = max_slope * np.minimum(c.BEAM_GAP * grid.RADII * grid.RADII, c.LONGEST_GAP) * trust + outwards
    spreads = [part[:rings, None].repeat(2 * c.SECTORS, axis=1) for part in (outwards, sideways)]
    allowances = [part[:rings, None].repeat(c.SECTORS, axis=1) for part in (rises, steps)]

    # In the blind circle, where no return is low enough to matter, the limits only widen.
    widened = np.cumsum(outwards)
    matters = (candidates.shown <= (widened + steps)[:rings, None]) | np.isfinite(candidates.hidden)
    first = int(matters.any(axis=1).argmax())
    level = np.zeros(c.SECTORS, np.float32)
    limits = np.full(2 * c.SECTORS, widened[first - 1] if first else 0, np.float32)

    levels, seen = np.zeros_like(candidates.shown), np.zeros_like(cells.flat)
    rows = zip(*(table[first:] for table in (*candidates, *spreads, *allowances, levels, seen)), strict=True)
    slack, ceiling, left_of, right_of = limits[_SLACK], limits[_CEILING], _LEFT[_SLACK], _RIGHT[_SLACK]
    for lowest, hidden, top, flat_from, grade, outward, sideward, rise, step, new_level, is_ground in rows:
        left, right, neighbours = limits[_LEFT], limits[_RIGHT], level[right_of]
        np.putmask(neighbours, left[_SLACK] <= right[_SLACK], level[left_of])
        borrowed = np.minimum(left, right) + sideward
        np.putmask(level, borrowed[_SLACK] < slack, neighbours)
        np.add(np.minimum(limits, borrowed), outward, out=limits)

        np.putmask(lowest, hidden >= level - _DROP, hidden)  # seen past an edge
        np.putmask(lowest, np.abs(top - level) <= step, top)  # with reflections under it

        believed = np.maximum(rise, grade * slack) if is_known else rise
        floor, room = level - _FALL * slack, np.minimum(ceiling - level, believed) + step
        low, upright = (
            (np.maximum(level - slack, floor - c.CREST) if is_known else floor) - _DROP,
            lowest < flat_from,
        )
        np.putmask(room, upright, _BESIDE_OBSTACLES * room)
        np.putmask(low, upright, level - step)
        np.bitwise_and(lowest >= low, lowest <= level + room, out=is_ground)
        if is_known:  # the floor goes on beyond a stairwell
            is_ground |= ~upright & (np.abs(lowest) <= step) & (lowest > np.minimum(level, ceiling))

        np.minimum(ceiling, np.maximum(lowest, floor) + step, out=ceiling)
        np.putmask(ceiling, is_ground, lowest)
        np.putmask(level, is_ground, lowest)
        slack[is_ground] = 0
        new_level[:] = np.minimum(level, ceiling, out=level)
    return levels, seen, candidates.grade


def _subtract_plane(cells: Cells, plane: Plane, steepest_ramp: float) -> _Candidates:
    rings = len(cells.flat)
    base = plane.at(grid.X[:rings], grid.Y[:rings])
    shown, hidden, top = cells.lowest - base, cells.lowest_hidden - base, cells.top - base
    flat_from = top - (cells.flat_span + c.FLAT_SLOPE * grid.DEPTHS[:rings, None])
    np.putmask(flat_from, ~cells.flat, np.inf)
    np.putmask(hidden, hidden > shown, -np.inf)
    np.putmask(top, top < shown + c.UNDERGROUND_DEPTH, np.inf)
    grades = _grades(shown, cells.flat, steepest_ramp) if steepest_ramp else np.zeros_like(shown)
    return _Candidates(shown, hidden, top, flat_from, grades)


def _grades(shown: HostArray, flat: HostArray, max_slope: float) -> HostArray:
    """A thin floor would take the first sight of a ramp for a pallet. But a pallet's top is level."""
    rings, sectors = len(shown), np.arange(c.SECTORS)
    sightings = np.where(shown < np.inf, np.arange(rings, dtype=np.int16)[:, None], np.int16(rings))
    behind = np.minimum.accumulate(
        np.pad(sightings, [(0, c.RAMP_RINGS), (0, 0)], constant_values=rings)[::-1]
    )
    behind = behind[::-1][c.RAMP_RINGS :]
    heights = np.pad(
        np.where(flat & (shown < np.inf), shown, np.float32("nan")), [(0, 1), (0, 0)], constant_values=np.nan
    )
    radii = np.append(grid.RADII[:rings], np.float32("nan"))
    slopes = (heights[behind, sectors] - heights[:-1]) / (radii[behind] - radii[:-1, None])
    onwards = np.pad(slopes, [(0, 1), (0, 0)], constant_values=np.nan)[behind, sectors]
    steeper = np.maximum(slopes, onwards) / np.float32(max_slope)
    is_ramp = (np.minimum(slopes, onwards) >= c.RAMP_SLOPE) & (steeper < 1.5)
    return np.where(is_ramp, np.minimum(steeper, 1), np.float32(0))
