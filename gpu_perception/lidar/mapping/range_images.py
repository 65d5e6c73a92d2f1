"""What each sensor saw in each direction: the counterpart of range_images.cuh."""

from typing import NamedTuple

import numpy as np

from ...frames.cloud import squared_length
from ...frames.sectors import sector_of
from ...gpu.arrays import HostArray
from . import constants as c

_EMPTY = np.iinfo(np.int32).max
_LONGEST = _EMPTY // c.SUBROWS - 1  # millimetres
_PER_SINE = c.ROWS * c.SUBROWS // 2
_STRIDE = c.ROWS + 2 * c.BEAM_GAP  # so that no search finds another sensor's rows


class Directions(NamedTuple):
    """Of some places, from their sensors."""

    ranges: HostArray
    sines: HostArray
    columns: HostArray
    subrows: HostArray
    rows: HostArray
    """Counted through all sensors' images."""

    @classmethod
    def of(cls, xyz: HostArray, sensors: HostArray | int) -> "Directions":
        ranges = np.maximum(np.sqrt(squared_length(xyz)), np.float32(1e-6))
        sines = xyz[2] / ranges
        subrows = ((sines + 1) * _PER_SINE).astype(np.int32).clip(0, 2 * _PER_SINE - 1)
        rows = subrows // c.SUBROWS + sensors * _STRIDE
        return cls(ranges, sines, sector_of(xyz[0], xyz[1], c.COLUMNS), subrows, rows)


class Rays(NamedTuple):
    """NaN where there is none."""

    ranges: HostArray
    sines: HostArray


class RangeImages:
    """A pixel has its nearest ray's range and subrow in one number. Only the rows with rays are stored."""

    def __init__(self, rays: Directions, is_ground: HostArray) -> None:
        soil = c.SOIL / np.maximum(-rays.sines, np.float32(c.SOIL))
        ranges = rays.ranges + is_ground * (range_noise(rays.ranges) + soil)
        values = np.minimum(ranges * 1000, _LONGEST).astype(np.int32) * c.SUBROWS + rays.subrows % c.SUBROWS

        # An empty row comes first and last, where every search ends.
        self._rows = np.concatenate([[-_STRIDE], np.flatnonzero(np.bincount(rays.rows)), [_EMPTY // 2]])
        pixels = np.full((len(self._rows), c.COLUMNS), _EMPTY, np.int32)
        np.minimum.at(pixels.ravel(), self._first_at(rays.rows) * c.COLUMNS + rays.columns, values)
        self._pixels = _widened(pixels)

        numbers, has_ray = np.arange(len(pixels), dtype=np.int16)[:, None], self._pixels != _EMPTY
        self._below = np.maximum.accumulate(numbers * has_ray)
        self._above = numbers[-1] - np.maximum.accumulate(numbers * has_ray[::-1])[::-1]

    def above(self, of: Directions, skip: int) -> Rays:
        """The first ray in the same column, from so many rows further up."""
        return self._rays(of, self._above[self._first_at(of.rows + skip), of.columns])

    def below(self, of: Directions) -> Rays:
        return self._rays(of, self._below[self._first_at(of.rows) - 1, of.columns])

    def surround(self, of: Directions) -> HostArray:
        """Whether there are rays above, below, and some way off to either side."""
        lines = [of._replace(columns=(of.columns + way * c.VIEW_MARGIN) % c.COLUMNS) for way in (-1, 0, 1)]
        exist = ~np.isnan([[self.below(line).ranges, self.above(line, skip=1).ranges] for line in lines])
        return exist.any(axis=0).all(axis=0) & exist[::2].any(axis=1).all(axis=0)

    def _first_at(self, rows: HostArray) -> HostArray:
        return np.searchsorted(self._rows, np.arange(rows.max(initial=0) + 1))[rows]

    def _rays(self, of: Directions, found: HostArray) -> Rays:
        rows, (millimetres, subrows) = (
            self._rows[found],
            np.divmod(self._pixels[found, of.columns], c.SUBROWS),
        )
        exists = np.where(np.abs(rows - of.rows) <= c.BEAM_GAP, np.float32(1), np.float32("nan"))
        sines = ((rows % _STRIDE * c.SUBROWS + subrows).astype(np.float32) + 0.5) / _PER_SINE - 1
        return Rays(millimetres.astype(np.float32) * np.float32(0.001) * exists, sines * exists)


def range_noise(ranges: HostArray) -> HostArray:
    return c.RANGE_NOISE + c.RANGE_NOISE_SLOPE * ranges


def _widened(pixels: HostArray) -> HostArray:
    """A ray counts as no longer than those next to it, and a pixel between two as the shorter of them."""
    padded = np.pad(pixels, [(0, 0), (c.WIDEST_GAP, c.WIDEST_GAP)], "wrap")

    def beside(step: int) -> HostArray:
        return padded[:, c.WIDEST_GAP + step :][:, : c.COLUMNS]

    left, right = beside(-1), beside(1)
    own = np.minimum(pixels, np.minimum(left, right))
    for step in range(2, c.WIDEST_GAP + 1):
        left = np.where(left == _EMPTY, beside(-step), left)
        right = np.where(right == _EMPTY, beside(step), right)
    between = np.where(np.maximum(left, right) == _EMPTY, np.int32(_EMPTY), np.minimum(left, right))
    return np.where(pixels == _EMPTY, between, own)
