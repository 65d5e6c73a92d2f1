"""What a scan saw through: the counterpart of free_space.cuh."""

import cv2
import numpy as np

from ...frames.cloud import squared_length
from ...frames.sectors import sector_of
from ...gpu.arrays import HostArray
from . import constants as c

_NOTHING = np.finfo(np.float32).max
_WIDEST, _HIGHEST = c.WINDOWS[-1]


def free_ranges(xyz: HostArray, is_bare: bool) -> HostArray:
    """The image of `Keyframe.free`, from finite points."""
    pixels, ranges = _project(xyz)
    nearest: HostArray = np.full(c.ROWS * c.COLUMNS, _NOTHING)
    np.minimum.at(nearest, pixels, ranges)
    nearest = nearest.reshape(c.ROWS, c.COLUMNS)
    first, last = pixels.min(initial=nearest.size - 1) // c.COLUMNS, pixels.max(initial=0) // c.COLUMNS
    rows = slice(max(min(first, last) - _HIGHEST - 1, 0), last + _HIGHEST + 2)  # a lidar fills only a band
    band = _free_in_band(np.pad(nearest[rows], [(0, 0), (_WIDEST, _WIDEST)], "wrap"), is_bare)
    free = np.empty_like(nearest)
    free[: rows.start], free[rows], free[rows.stop :] = band[0], band, band[-1]
    return free.ravel()


def _free_in_band(nearest: HostArray, is_bare: bool) -> HostArray:
    has_return, free = (nearest < _NOTHING).view(np.uint8), np.zeros_like(nearest)
    for width, height in reversed(c.WINDOWS):
        least = cv2.erode(nearest, np.ones((2 * height + 1, 2 * width + 1), np.uint8))
        if width == _WIDEST:
            in_view = is_bare | (least.min(axis=0) < _NOTHING)
            free[(least == _NOTHING) & in_view] = np.inf
        cv2.copyTo(least, _surrounded(has_return, width, height), free)
    return free[:, _WIDEST:-_WIDEST]


def _surrounded(has_return: HostArray, width: int, height: int) -> HostArray:
    """Whether each pixel has a return in every quadrant. Its own row and column are in none."""
    padded = cv2.copyMakeBorder(has_return, height, height, width, width, cv2.BORDER_CONSTANT)
    quadrants = cv2.dilate(padded, np.ones((height, width), np.uint8), anchor=(0, 0))
    rows, columns = has_return.shape
    both = quadrants[:rows] & quadrants[height + 1 :][:rows]
    return both[:, :columns] & both[:, width + 1 :][:, :columns]


def look_at(free: HostArray, xyz: HostArray) -> tuple[HostArray, HostArray]:
    """Which of some finite points were seen through, and which lie in a void."""
    pixels, ranges = _project(xyz)
    reached = free[pixels]
    void = reached == np.inf
    return (reached - ranges > _margins(ranges)) & ~void, void


def was_occupied(free: HostArray, xyz: HostArray) -> HostArray:
    """Which points lie on a surface of that scan."""
    pixels, ranges = _project(xyz)
    return np.abs(free[pixels] - ranges) <= _margins(ranges)


def _margins(ranges: HostArray) -> HostArray:
    return ranges * np.float32(c.MARGIN_SLOPE) + np.float32(c.MARGIN)


def _project(xyz: HostArray) -> tuple[HostArray, HostArray]:
    ranges = np.sqrt(squared_length(xyz))
    sines = xyz[2] / np.maximum(ranges, np.float32(1e-10))
    rows = np.minimum(((sines + 1) * (c.ROWS // 2)).astype(np.int32), c.ROWS - 1)
    return rows * c.COLUMNS + sector_of(xyz[0], xyz[1], c.COLUMNS), ranges
