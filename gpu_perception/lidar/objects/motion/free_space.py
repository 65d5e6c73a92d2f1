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
    """float32 (ROWS × COLUMNS): how far each direction is free; 0 if that is unknown, infinite in a void."""
    offsets: HostArray
    """float32 (3, 1) each: its place, from the keyframe's origin."""

    @classmethod
    def of(cls, xyz: HostArray, sensors: Viewpoints | None, lacks_ground: bool) -> "FreeSpace":
        offsets = sensors.offsets[..., None] if sensors else np.zeros((1, 3, 1), np.float32)
        shares = np.split(xyz, sensors.ends[:-1] if sensors else [], axis=1)
        finite = (share.compress(np.isfinite(share[0]), axis=1) for share in shares)
        return cls(
            [_free_ranges(own - at, lacks_ground) for own, at in zip(finite, offsets, strict=True)], offsets
        )

    def look_at(self, xyz: HostArray) -> tuple[HostArray, HostArray, HostArray]:
        """Which of some finite points lie on a surface; else were seen through; else lie in a void.

        One sensor suffices, except that it is no void if something hid it from another.
        """
        occupied, seen_through, void, has_return = np.zeros((4, xyz.shape[1]), bool)
        for image, offset in zip(self.images, self.offsets, strict=True):
            pixels, ranges = pixels_and_ranges(xyz - offset, c.ROWS, c.COLUMNS)
            reached, margins = image[pixels], ranges * np.float32(c.MARGIN_SLOPE) + np.float32(c.MARGIN)
            beyond, is_void = reached - ranges, reached == np.inf
            occupied |= np.abs(beyond) <= margins
            seen_through |= (beyond > margins) & ~is_void
            void |= is_void
            has_return |= (reached > 0) & ~is_void
        return occupied, seen_through & ~occupied, void & ~(has_return | occupied)


def _free_ranges(xyz: HostArray, lacks_ground: bool) -> HostArray:
    pixels, ranges = pixels_and_ranges(xyz, c.ROWS, c.COLUMNS)
    nearest: HostArray = np.full(c.ROWS * c.COLUMNS, _NOTHING)
    np.minimum.at(nearest, pixels, ranges)
    nearest = nearest.reshape(c.ROWS, c.COLUMNS)
    first, last = pixels.min(initial=nearest.size - 1) // c.COLUMNS, pixels.max(initial=0) // c.COLUMNS
    rows = slice(max(min(first, last) - _HIGHEST - 1, 0), last + _HIGHEST + 2)  # a lidar fills only a band
    band = _free_in_band(np.pad(nearest[rows], [(0, 0), (_WIDEST, _WIDEST)], "wrap"), lacks_ground)
    free = np.empty_like(nearest)
    free[: rows.start], free[rows], free[rows.stop :] = band[0], band, band[-1]
    return free.ravel()


def _free_in_band(nearest: HostArray, lacks_ground: bool) -> HostArray:
    has_return, free = (nearest < _NOTHING).view(np.uint8), np.zeros_like(nearest)
    for width, height in reversed(c.WINDOWS):
        least = cv2.erode(nearest, np.ones((2 * height + 1, 2 * width + 1), np.uint8))
        if width == _WIDEST:
            in_view = lacks_ground | (least.min(axis=0) < _NOTHING)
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
