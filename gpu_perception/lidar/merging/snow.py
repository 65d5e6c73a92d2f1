"""Finds a lidar's lone returns: the counterpart of snow.cuh.

A flake is a return without others at about its range in the directions around it. It must also have few
nearer ones, since what shows through a fence is alone too.
"""

import itertools

import numpy as np

from ...frames.directions import pixels_and_ranges
from ...gpu.arrays import HostArray
from . import constants as c

_WIDTH = c.COLUMNS + 2 * c.WINDOW_COLUMNS
_WINDOW = itertools.product(*(range(-side, side + 1) for side in (c.WINDOW_ROWS, c.WINDOW_COLUMNS)))
_STEPS = sorted((row * _WIDTH + column for row, column in _WINDOW if row or column), key=abs)


def flakes(xyz: HostArray, snow_range: float) -> HostArray:
    """Which of the valid (3, n) points are."""
    pixels, ranges = pixels_and_ranges(xyz.clip(-c.FARTHEST, c.FARTHEST), c.ROWS, c.COLUMNS)
    nearest: HostArray = np.full((c.ROWS, c.COLUMNS), np.inf, np.float32)
    np.minimum.at(nearest.ravel(), pixels, ranges)
    nearest = np.pad(nearest, [(0, 0), (c.WINDOW_COLUMNS,) * 2], "wrap")
    nearest = np.pad(nearest, [(c.WINDOW_ROWS,) * 2, (0, 0)], constant_values=np.inf).ravel()

    suspects = np.flatnonzero(ranges < np.float32(snow_range))
    rows, columns = np.divmod(pixels[suspects], c.COLUMNS)
    places, ranges = (rows + c.WINDOW_ROWS) * _WIDTH + columns + c.WINDOW_COLUMNS, ranges[suspects]
    neighbours: HostArray = np.zeros(len(suspects), np.int8)
    nearer = neighbours
    for step in _STEPS:  # the nearest first, which clear most suspects
        beyond = nearest[places + step] - ranges
        tolerance = ranges * np.float32(c.SAME_SURFACE_SLOPE) + np.float32(c.SAME_SURFACE)
        neighbours, nearer = neighbours + (np.abs(beyond) <= tolerance), nearer + (beyond < -tolerance)
        left = np.flatnonzero((neighbours < c.FEWEST_NEIGHBOURS) & (nearer <= c.MOST_NEARER))
        suspects, places, ranges, neighbours, nearer = (
            part[left] for part in (suspects, places, ranges, neighbours, nearer)
        )
    found = np.zeros(len(pixels), bool)
    found[suspects] = True
    return found
