"""Groups of points and their outlines: the counterpart of fragments.cuh."""

from dataclasses import dataclass

import numpy as np

from ....gpu.arrays import HostArray
from ..groups import by_group
from . import constants as c

_ANGLES = np.arange(c.AXES) * (np.pi / c.AXES)
AXES = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]).round(12).astype(np.float32)

# The rows of `low` and `high`, after one for each axis.
X, Y, Z, HEIGHT = 0, c.AXES // 2, c.AXES, c.AXES + 1


@dataclass
class Fragments:
    """A column for each. One of size 0 is empty, or has joined another."""

    sizes: HostArray
    first_points: HostArray
    low: HostArray
    """The least of its points along each axis, in z, and above the ground (infinite if that is unknown)."""
    high: HostArray

    @classmethod
    def measure(cls, xyz: HostArray, heights: HostArray, of_point: HostArray, count: int) -> "Fragments":
        sizes, order = np.bincount(of_point, minlength=count), by_group(of_point, count)
        used = np.flatnonzero(sizes)
        starts = (sizes.cumsum() - sizes)[used]
        x, y, z = xyz.take(order, axis=1)
        heights = np.where(np.isfinite(heights), heights, np.float32(np.inf))[order]
        low, high = np.zeros((2, HEIGHT + 1, count), np.float32)
        for row, values in enumerate([*(x * cos + y * sin for cos, sin in AXES), z, heights]):
            low[row, used] = np.minimum.reduceat(values, starts)
            high[row, used] = np.maximum.reduceat(values, starts)
        first_points = np.zeros(count, np.intp)
        first_points[used] = order[starts]
        return cls(sizes, first_points, low, high)

    @property
    def lengths(self) -> HostArray:
        return self.extents.max(axis=0)

    @property
    def extents(self) -> HostArray:
        """(AXES, m)."""
        return self.high[:Z] - self.low[:Z]

    @property
    def heights(self) -> HostArray:
        return self.high[Z] - self.low[Z]

    @property
    def clearances(self) -> HostArray:
        """How far above the ground each starts; 0 if that is unknown."""
        return np.where(np.isfinite(self.low[HEIGHT]), self.low[HEIGHT], np.float32(0))

    @property
    def centres(self) -> HostArray:
        """(2, m)."""
        return (self.low[[X, Y]] + self.high[[X, Y]]) / 2

    def join(self, guests: HostArray, hosts: HostArray) -> None:
        """No guest is a host."""
        np.add.at(self.sizes, hosts, self.sizes[guests])
        np.minimum.at(self.first_points, hosts, self.first_points[guests])
        np.minimum.at(self.low.T, hosts, self.low.T[guests])
        np.maximum.at(self.high.T, hosts, self.high.T[guests])
        self.sizes[guests] = 0
