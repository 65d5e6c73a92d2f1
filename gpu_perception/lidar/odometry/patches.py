"""Sums a scan up as small flat patches: the counterpart of patches.cuh.

Each sensor's points are sorted into cubic cells, whose size follows the scene's. A cell whose points spread
over a flat surface is a patch. One with a single beam's line, or with few points, joins its neighbours in a
larger cell.

Single points would not do. A lidar draws the same rings on the ground wherever it is, and they would match
best if it had not moved. A patch only tells the distance along its normal.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...frames.cloud import squared_length, valid_points
from ...frames.ego_box import in_ego_box
from ...frames.point_times import time_column
from ...gpu.arrays import HostArray
from . import constants as c
from .types import Scan

_PAIRS = np.triu_indices(3)
_SYMMETRIC = [[0, 1, 2], [1, 3, 4], [2, 4, 5]]
_COUNT, _SUMS, _PRODUCTS, _TIME = 0, slice(1, 4), slice(4, 10), 10
_LARGEST = c.TICKS << (c.LEVELS - 1)
_KEY_BITS = 16  # for each axis
_KEY_SHIFTS = _KEY_BITS * np.arange(3)[:, None]


class Patches(NamedTuple):
    """In the cloud's frame."""

    centres: HostArray
    normals: HostArray
    """They face the sensor."""
    variances: HostArray
    """Along the normals."""
    times: HostArray
    """In sweeps, from the middle of this one."""
    cell: float
    """The side of the smallest cells."""
    axis: HostArray
    """The normal of the plane that holds a 2D laser's rays. Zero for other sensors."""


def find_patches(scan: Scan) -> Patches:
    sensors = scan.cloud.viewpoints
    places = sensors.offsets if sensors else np.zeros((1, 3), np.float32)
    views = [_view(scan, number, place) for number, place in enumerate(places)]
    axis = _axis_of_plane(sum(view.directions for view in views))
    mean_range = sum(view.ranges for view in views) / max(sum(len(view.times) for view in views), 1)
    cell = _cell_size(mean_range * (c.PLANAR_CELLS if axis.any() else 1))
    found = [patches for view in views for patches in _patches_by_level(view, cell)]
    centres, normals, variances, times = map(np.concatenate, zip(*found, strict=True))
    return Patches(centres + sensors.centre if sensors else centres, normals, variances, times, cell, axis)


class _View(NamedTuple):
    """The samples of one sensor, measured from the centre of all sensors."""

    place: HostArray
    xyz: HostArray
    times: HostArray
    ranges: float
    """Their sum."""
    directions: Any
    """3 × 3: the sum of the outer products of the rays' directions."""


def _view(scan: Scan, number: int, place: HostArray) -> _View:
    cloud, sensors = scan.cloud, scan.cloud.viewpoints
    ends = (0, *sensors.ends) if sensors else (0, len(cloud))
    most = c.SAMPLES // (len(ends) - 1) // c.SAMPLES_A_BLOCK * c.SAMPLES_A_BLOCK
    rows = ends[number] + _spread(ends[number + 1] - ends[number], most)
    with np.errstate(over="ignore", invalid="ignore"):
        xyz = np.stack([cloud.column(axis).take(rows) for axis in "xyz"]).astype(np.float32)
        if sensors:
            xyz -= sensors.centre[:, None]
        counts = valid_points(xyz, scan.settings.min_range) & (squared_length(xyz) < c.FARTHEST**2)
        if scan.settings.ego_box:
            on_robot = scan.to_target.rotate(xyz) + scan.to_target.translation.astype(np.float32)[:, None]
            counts &= ~in_ego_box(on_robot, scan.settings.ego_box)
    xyz, rows = xyz.compress(counts, axis=1), rows[counts]
    times = np.zeros(len(rows))
    if scan.times:
        times = scan.times.shares(time_column(cloud, scan.times.field).take(rows)) - 0.5
    rays = xyz - place[:, None]
    ranges = np.sqrt(squared_length(rays))
    directions = rays / np.maximum(ranges, 1e-6)
    return _View(place, xyz, times, float(ranges.sum()), (directions @ directions.T).astype(float))


def _patches_by_level(view: _View, cell: float) -> Iterator[tuple[HostArray, ...]]:
    tick, axis = cell / c.TICKS, _axis_of_plane(view.directions)
    ticks = np.floor(view.xyz * np.float32(1 / tick)).astype(np.int64)
    within = (ticks % _LARGEST).astype(float)
    sums = [np.ones(len(view.times)), *within, *within[_PAIRS[0]] * within[_PAIRS[1]], view.times]
    cells = ticks // c.TICKS
    for level in range(c.LEVELS):
        cells, table = _add_up(cells, sums)
        corners = (cells >> (c.LEVELS - 1 - level)) * _LARGEST
        is_wide, patches = _fit_planes(table, corners, c.TICKS << level, view.place, axis, tick)
        yield patches
        cells, sums = cells[:, ~is_wide] >> 1, list(table[:, ~is_wide])


def _spread(count: int, most: int) -> HostArray:
    """Indices at uneven steps, since even ones could take the same few beams again and again."""
    if count <= most:
        return np.arange(count)
    steps = np.arange(most)
    return (256 * steps + (steps * 40503 >> 8) % 256) * count // (256 * most)


def _cell_size(mean_range: float) -> float:
    """In steps, so that it is mostly the same from scan to scan."""
    wanted = min(max(mean_range / c.CELLS_TO_MEAN_RANGE, c.SMALLEST_CELL), c.LARGEST_CELL)
    return 2 ** (round(4 * np.log2(wanted)) / 4)


def _axis_of_plane(directions: Any) -> HostArray:
    spreads, axes = np.linalg.eigh(directions)
    return axes[:, 0] if spreads[0] < c.PLANAR_SPREAD**2 * spreads.sum() else np.zeros(3)


def _add_up(cells: HostArray, values: list[HostArray]) -> tuple[HostArray, HostArray]:
    """The distinct cells, and a row of sums for each of the values."""
    middle = 1 << (_KEY_BITS - 1)
    keys, places = np.unique(((cells + middle) << _KEY_SHIFTS).sum(axis=0), return_inverse=True)
    distinct = (keys >> _KEY_SHIFTS) % (1 << _KEY_BITS) - middle
    return distinct, np.array([np.bincount(places, row) for row in values], float)


def _fit_planes(
    table: HostArray, corners: HostArray, side: int, viewpoint: HostArray, axis: HostArray, tick: float
) -> tuple[HostArray, tuple[HostArray, ...]]:
    """Which cells' points spread over more than a line, and the patches among those."""
    is_wide = table[_COUNT] >= (c.FEWEST_ON_A_LINE if axis.any() else c.FEWEST_POINTS)
    means = table[:, is_wide] / table[_COUNT, is_wide]
    centres = means[_SUMS]
    covariances = means[_PRODUCTS] - centres[_PAIRS[0]] * centres[_PAIRS[1]]
    # A laser's line stands for an upright wall.
    covariances += side**2 * np.outer(axis, axis)[_PAIRS][:, None]
    variances, axes = np.linalg.eigh(covariances.T[:, _SYMMETRIC])
    centres = ((centres + corners[:, is_wide] + 0.5) * tick).T
    rays = centres - viewpoint
    spreads = variances[:, 1] > (c.NARROWEST * side) ** 2
    spreads |= (
        _apparent_variances(variances, axes, rays) > max(c.THINNEST_POLE / tick, c.POLE_SHARE * side) ** 2
    )
    is_flat = spreads & (variances[:, 0] < c.THICKEST**2 * variances[:, 1])

    centres, normals = centres[is_flat], axes[is_flat, :, 0]
    normals[np.einsum("ij,ij->i", normals, rays[is_flat]) > 0] *= -1
    is_wide[is_wide] = spreads
    return is_wide, (centres, normals, variances[is_flat, 0].clip(0) * tick**2, means[_TIME, is_flat])


def _apparent_variances(variances: HostArray, axes: HostArray, rays: HostArray) -> HostArray:
    """About the lesser of the two that the sensor sees. A pole has one, and a beam's line none."""
    shares = np.einsum("nij,ni->nj", axes, rays) ** 2 / (rays**2).sum(axis=1, keepdims=True).clip(1e-12)
    determinants = (shares * variances[:, [1, 2, 0]] * variances[:, [2, 0, 1]]).sum(axis=1)
    return determinants / ((1 - shares) * variances).sum(axis=1).clip(1e-6)
