"""Step 2, first half: the flat patches vote for the plane's tilt and level."""

from typing import NamedTuple

import numpy as np

from ....gpu.arrays import HostArray
from . import constants as c
from . import grid
from .cells import Cells

_STEPS = np.abs(np.arange(-c.TILTS, c.TILTS + 1))
_PREFERENCES = (c.LEVEL_PREFERENCE - _STEPS[:, None] - _STEPS).ravel()


class Samples(NamedTuple):
    """The lowest cell of each patch that the sensor looks down on."""

    x: HostArray
    y: HostArray
    z: HostArray
    ranges: HostArray
    spans: HostArray
    wedges: HostArray
    flat: HostArray
    weights: HostArray
    """The nearest in each wedge count most, whatever the sensor's height, apart from the tiny ones."""


def tilt_step(max_slope: float) -> float:
    """Planes are tried up to 16°, and up to twice that for a robot that is meant for steeper ground."""
    return float(np.float32(np.clip(0.16 * max_slope, 0.032, 0.064)))


def _by_patch(values: HostArray, padding: float) -> HostArray:
    """From rings by sectors to the cells of a patch by wedges by patches."""
    whole = np.full((c.PATCHES * c.PATCH_RINGS, c.SECTORS), padding, values.dtype)
    whole[: len(values)] = values[: len(whole)]
    patches = whole.reshape(c.PATCHES, c.PATCH_RINGS, c.WEDGES, c.PATCH_SECTORS).transpose(1, 3, 2, 0)
    return patches.reshape(-1, c.WEDGES, c.PATCHES)


def pick_samples(cells: Cells) -> Samples:
    lowest = _by_patch(cells.lowest, np.inf)
    below = lowest.min(axis=0) < c.HIGHEST_PLANE
    flat = below & _by_patch(cells.flat, True).all(axis=0)
    ranks = np.cumsum(flat, axis=1) - flat
    wedges, patches = chosen = np.nonzero(below & (ranks < c.VOTERS))
    places = lowest[:, wedges, patches].argmin(axis=0)
    rings = patches * c.PATCH_RINGS + places // c.PATCH_SECTORS
    at = rings, wedges * c.PATCH_SECTORS + places % c.PATCH_SECTORS
    z, weights = cells.lowest[at], (c.VOTERS - ranks[chosen]) ** 2 * np.minimum(patches + 1, c.SMALL_PATCHES)
    return Samples(
        grid.X[at], grid.Y[at], z, grid.RADII[rings], cells.top[at] - z, wedges, flat[chosen], weights
    )


def _bins(depths: HostArray) -> HostArray:
    """From depths under HIGHEST_PLANE, in bins. The bin after the last takes what lies outside."""
    return np.minimum(depths.astype(np.int32).view(np.uint32), c.BINS).view(np.int32)


def _histograms(bins: HostArray, weights: HostArray) -> HostArray:
    """One for each row."""
    size = c.BINS + 1
    places = bins + size * np.arange(len(bins))[:, None]
    return np.bincount(places.ravel(), weights, size * len(bins)).reshape(-1, size)[:, :-1]


def elect_plane(samples: Samples, step: float) -> tuple[float, float, float]:
    """Its two slopes and its height, by a Hough transform.

    The tilt is that with the sharpest levels, since a table's top has it too.
    """
    voters = Samples(*(part[samples.flat] for part in samples))
    slopes = np.arange(-c.TILTS, c.TILTS + 1, dtype=np.float32) * step
    by_x = slopes[:, None] * voters.x / c.BIN_HEIGHT
    by_y = ((c.HIGHEST_PLANE - voters.z) + slopes[:, None] * voters.y) / c.BIN_HEIGHT
    weights = np.tile(voters.weights.astype(float), len(slopes))
    votes = np.vstack([_histograms(_bins(row + by_x), weights) for row in by_y])
    support = votes[:, :-1] + votes[:, 1:]  # level i lies between the bins i and i + 1
    tilt = (np.einsum("ij,ij->i", support, support) * _PREFERENCES).argmax()

    sunken = np.append(np.cumsum(votes[tilt, ::-1])[::-1][c.SUNKEN :], np.zeros(c.SUNKEN - 1))
    y, x = divmod(int(tilt), len(slopes))
    level = _floor_under(int((support[tilt] - sunken).argmax()), _bins(by_y[y] + by_x[x]), voters)
    return float(slopes[x]), float(slopes[y]), c.HIGHEST_PLANE - c.BIN_HEIGHT * (level + 1)


def _floor_under(level: int, bins: HostArray, voters: Samples) -> int:
    """The winner is a table's top if a distinct lower level shows in most of its directions.

    A road on a bank looks the same, but in some directions it goes on, and it has no gaps.
    """
    near = voters.ranges < c.TABLE_RANGE
    (counts,) = _histograms(bins[None], near)
    support = (counts[:-1] + counts[1:])[level + c.LOWEST_TABLE : level + c.HIGHEST_TABLE + 1]
    if not support.any():
        return level
    lower = level + c.LOWEST_TABLE + int(support.argmax())
    halfway = (level + lower) // 2

    def range_by_wedge(reduce: np.ufunc, first: int, last: int, absent: float) -> HostArray:
        result, chosen = np.full(c.WEDGES, absent, np.float32), (bins >= first) & (bins <= last)
        reduce.at(result, voters.wedges[chosen], voters.ranges[chosen])
        return result

    on_top, under = (
        (range_by_wedge(np.minimum, one, one + 1, np.inf) < c.TABLE_RANGE).sum() for one in (level, lower)
    )
    top_ends = range_by_wedge(np.maximum, max(2 * level - halfway, 0), halfway, 0)
    lower_starts = range_by_wedge(np.minimum, halfway + 1, lower + 1, np.inf)
    onwards = ((top_ends > c.TABLE_SIZE) & (lower_starts >= c.TABLE_RANGE)).sum()
    gaps = (lower_starts < top_ends).sum()
    distinct = counts[level + 2 : lower].sum() < 2 * support.max()
    return lower if distinct and 0 < on_top < 2 * under and onwards < 2 + gaps else level
