"""The spherical projection, and its form on the CPU."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ....frames.cloud import squared_length
from ....gpu.arrays import HostArray


class Projected(NamedTuple):
    pixels: HostArray
    ranges: HostArray
    nearest: HostArray
    """The points that won a pixel."""
    outside: int
    """How many points lie well above or below the field of view."""


@dataclass(frozen=True)
class Projection:
    height: int
    width: int
    up: float
    down: float
    """The vertical field of view, in degrees."""

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def pixels(self) -> int:
        return self.height * self.width

    def fill(self, struct: Any) -> None:
        """Write the `Projection` of projection.cuh."""
        struct.height, struct.width = self.shape
        struct.up, struct.down = math.radians(self.up), math.radians(self.down)
        struct.rounded_up, struct.rounded_down = struct.up, struct.down

    def project(self, xyz: HostArray) -> Projected:
        """Valid points, as a (3, n) array."""
        x, y, z = xyz.astype(np.float64)
        up, down = math.radians(self.up), math.radians(self.down)
        across = (1 - np.arctan2(y, x) / np.pi) / 2
        below = 1 - (np.arctan2(z, np.sqrt(x * x + y * y)) - down) / (up - down)
        rows = (self.height * below).clip(0, self.height - 1).astype(np.intp)
        pixels = rows * self.width + (self.width * across).clip(0, self.width - 1).astype(np.intp)

        ranges = np.minimum(np.sqrt(squared_length(xyz)), np.float32(1e30))
        by_range = np.argsort(pixels << 32 | ranges.view(np.int32), kind="stable")
        nearest = by_range[np.diff(pixels[by_range], prepend=-1) != 0]
        return Projected(pixels, ranges, nearest, int((np.abs(below - 0.5) > 0.55).sum()))
