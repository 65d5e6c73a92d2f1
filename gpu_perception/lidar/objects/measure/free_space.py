"""What a scan saw through: the counterpart of free_space.cuh."""

from typing import NamedTuple

import cv2
import numpy as np

from ....frames.directions import pixels_and_ranges
from ....frames.viewpoints import Viewpoints
from ....gpu.arrays import HostArray
from . import constants as c

_NOTHING = np.finfo(np.float32).max
_WIDEST, _HIGHEST = c.WINDOWS[-1]


class FreeSpace(NamedTuple):
    """For each sensor."""

    images: list[HostArray]
    """float32 (ROWS × COLUMNS): how far each direction is free; 0 if unknown, and infinite in a void."""
    offsets: HostArray
    """float32 (3, 1) each: its place, from the keyframe's origin."""

    @classmethod
    def of(cls, xyz: HostArray, sensors: Viewpoints | None) -> "FreeSpace":
        offsets = sensors.offsets[..., None] if sensors else np.zeros((1, 3, 1), np.float32)
        shares = np.split(xyz, sensors.ends[:-1] if sensors else [], axis=1)
        finite = (share.compress(np.isfinite(share[0]), axis=1) for share in shares)
        return cls([_free_ranges(own - at) for own, at in zip(finite, offsets, strict=True)], offsets)

    def look_at(self, xyz: HostArray) -> tuple[HostArray, HostArray, HostArray]:
        """Which finite points lie on a surface, which else were seen through, and which lie in a void."""
        (occupied, seen_through), in_void = np.zeros((2, xyz.shape[1]), bool), np.ones(xyz.shape[1], bool)
        for image, offset in zip(self.images, self.offsets, strict=True):
            pixels, ranges = pixels_and_ranges(xyz - offset, c.ROWS, c.COLUMNS)
            beyond, margins = (
                image[pixels] - ranges,
                ranges * np.float32(c.MARGIN_SLOPE) + np.float32(c.MARGIN),
            )
            occupied |= np.abs(beyond) <= margins
            seen_through |= (beyond > margins) & (beyond < np.inf)
            in_void &= beyond == np.inf
        return occupied, seen_through & ~occupied, in_void


def _free_ranges(xyz: HostArray) -> HostArray:
    pixels, ranges = pixels_and_ranges(xyz, c.ROWS, c.COLUMNS)
    nearest: HostArray = np.full(c.ROWS * c.COLUMNS, _NOTHING)
    np.minimum.at(nearest, pixels, ranges)
    nearest = nearest.reshape(c.ROWS, c.COLUMNS)
    free = np.full_like(nearest, np.inf)
    first, last = pixels.min(initial=nearest.size) // c.COLUMNS, pixels.max(initial=0) // c.COLUMNS
    if last - first >= c.PLANAR_ROWS:
        band = slice(max(first - _HIGHEST, 0), last + _HIGHEST + 1)  # a lidar fills no more
        free[band] = _free_in_band(nearest[band])
    elif len(pixels):  # a 2D laser has no beams above and below, so those to either side suffice
        plane = np.tile(nearest[first : last + 1].min(axis=0), (3, 1))
        free[max(first - c.PLANAR_ROWS, 0) : first + c.PLANAR_ROWS + 1] = _free_in_band(plane)[1]
    return free.ravel()


def _free_in_band(nearest: HostArray) -> HostArray:
    nearest = np.pad(nearest, [(0, 0), (_WIDEST, _WIDEST)], "wrap")
    has_return, free = (nearest < _NOTHING).view(np.uint8), np.zeros_like(nearest)
    for width, height in reversed(c.WINDOWS):
        least = cv2.erode(nearest, np.ones((2 * height + 1, 2 * width + 1), np.uint8))
        if width == _WIDEST:
            free[least == _NOTHING] = np.inf
        cv2.copyTo(least, _surrounded(has_return, width, height), free)
    return free[:, _WIDEST:-_WIDEST]


def _surrounded(has_return: HostArray, width: int, height: int) -> HostArray:
    """Whether each pixel has a return in every quadrant. Its own row and column are in none."""
    padded = cv2.copyMakeBorder(has_return, height, height, width, width, cv2.BORDER_CONSTANT)
    quadrants = cv2.dilate(padded, np.ones((height, width), np.uint8), anchor=(0, 0))
    rows, columns = has_return.shape
    both = quadrants[:rows] & quadrants[height + 1 :][:rows]
    return both[:, :columns] & both[:, width + 1 :][:, :columns]
