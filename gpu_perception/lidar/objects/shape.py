"""Whole boxes. A vehicle is larger than what shows of it, and a walker smaller than the hedge they brush.

Places are complex numbers, from the sensor along the clusters' axes.
"""

import math
from typing import NamedTuple

import numpy as np

from ...frames.sectors import sector_of
from ...gpu.arrays import HostArray

PROBES = 12  # places along the part that is added

_PROBES = (np.arange(PROBES) + 0.5) / PROBES
_SIDES = np.array([[-1, -1j], [1, 1j]])[..., None]  # back and right; front and left
# A box grows longer along both edges, a little inside as corners are round, and wider along its middle.
_EDGES = np.array([[0.4j, 0], [-0.4j, 0]]).reshape(2, 1, 2, 1, 1)


class Spans(NamedTuple):
    """Boxes, as their ends along and across an axis."""

    axes: HostArray
    low: HostArray
    """(2, k), as the next."""
    high: HostArray

    @classmethod
    def of(cls, places: HostArray, own_axes: HostArray, sizes: HostArray, axes: HostArray) -> "Spans":
        """Of boxes that lie along `own_axes`."""
        turns, middles = own_axes * axes.conj(), _parts(places * axes.conj())
        halves = (sizes * np.abs(turns.real) + sizes[::-1] * np.abs(turns.imag)) / 2
        return cls(axes, middles - halves, middles + halves)

    @property
    def sizes(self) -> HostArray:
        return self.high - self.low

    @property
    def centres(self) -> HostArray:
        along, across = (self.low + self.high) / 2
        return (along + 1j * across) * self.axes

    def resized(self, wanted: HostArray, expected: HostArray, shadows: HostArray | None) -> "Spans":
        """As near to the expected centres as what was seen allows. None grows where rays have passed."""
        seen = self.sizes
        before, behind = self._room(np.maximum(wanted - seen, 0), shadows)
        sizes = np.minimum(wanted, seen + before + behind)
        least = np.maximum(np.minimum(self.high - sizes, self.low), self.low - before)
        most = np.minimum(np.maximum(self.high - sizes, self.low), self.high + behind - sizes)
        low = np.clip(_parts(expected * self.axes.conj()) - sizes / 2, least, most)
        return Spans(self.axes, low, low + sizes)

    def write_to(self, boxes: HostArray, rows: HostArray, sensor: HostArray) -> None:
        """As rows of `Clusters.boxes`."""
        (along, across), centres = self.sizes, self.centres
        yaws = np.angle(self.axes) + math.pi / 2 * (1 + (across > along))
        boxes[rows, 0], boxes[rows, 1] = centres.real + sensor[0], centres.imag + sensor[1]
        boxes[rows, 3], boxes[rows, 4] = np.maximum(along, across), np.minimum(along, across)
        boxes[rows, 6] = yaws % math.pi - math.pi / 2

    def _room(self, missing: HostArray, shadows: HostArray | None) -> HostArray:
        """(2, 2, k): how far each side can move."""
        if shadows is None:
            return np.array([missing, missing])
        steps = self.sizes[..., None] / 2 + missing[..., None] * _PROBES
        probes = self.centres[:, None] + (_SIDES * self.axes)[..., None] * (
            steps + _EDGES * self.sizes[::-1, :, None]
        )
        is_hidden = (np.abs(probes) >= shadows[sector_of(probes.real, probes.imag, len(shadows))]).all(axis=0)
        return missing * np.logical_and.accumulate(is_hidden, axis=-1).mean(axis=-1)


def _parts(places: HostArray) -> HostArray:
    return np.array([places.real, places.imag])
