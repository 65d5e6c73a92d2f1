"""From a camera's own axes to its pixels: the counterpart of lens.cuh."""

import functools
import math
from typing import NamedTuple

import numpy as np

from ....core.errors import FrameError
from ....frames import Camera
from ....gpu.arrays import HostArray
from . import constants as c

_TRIED_ANGLES = np.linspace(0, math.pi, 361)[1:]


class Lens(NamedTuple):
    focal_x: float
    focal_y: float
    centre_x: float
    centre_y: float
    width: float
    height: float
    cell: float
    """The side in pixels of a cell of the depth buffer."""
    is_fisheye: float
    widest: float
    """The distance from the axis beyond which the model folds back into the picture."""
    k1: float = 0
    k2: float = 0
    p1: float = 0
    p2: float = 0
    k3: float = 0
    k4: float = 0
    k5: float = 0
    k6: float = 0

    @classmethod
    @functools.lru_cache(maxsize=64)
    def of(cls, camera: Camera, rectified: bool) -> "Lens":
        height, width = size = camera.size
        (focal_x, _, centre_x), (_, focal_y, centre_y), _ = camera.matrix(size, rectified).tolist()
        model, d = camera.distortion(rectified)
        if any(d[8:]):
            raise FrameError("a thin prism or a tilted sensor cannot be projected; give rectified pictures")
        is_fisheye = model == "equidistant"
        terms = (*d[:2], 0, 0, *d[2:]) if is_fisheye else d[:8]
        cell = max(c.CELL_ANGLE * focal_x, (max(size) + 1) / c.CELLS)
        lens = cls(focal_x, focal_y, centre_x, centre_y, width, height, cell, is_fisheye, 0, *terms)
        radii = _TRIED_ANGLES if is_fisheye else np.tan(_TRIED_ANGLES[:178])
        with np.errstate(all="ignore"):
            rises = np.diff(radii * lens._radial(radii * radii), prepend=0) > 0
        return lens._replace(widest=float(radii[np.cumprod(rises).sum() - 1]))

    def project(self, xyz: HostArray) -> tuple[HostArray, HostArray]:
        """Which of float32 (3, n) points are in the picture, and for those u, v and depth."""
        own, (x, y, z) = Lens(*np.array(self, np.float32)), xyz
        with np.errstate(all="ignore"):
            if own.is_fisheye:
                off_axis = np.sqrt(x * x + y * y)
                depth = np.sqrt(off_axis * off_axis + z * z)
                scale = np.arctan2(off_axis, z) / np.maximum(off_axis, np.float32(1e-9))
                x, y = x * scale, y * scale
            else:
                x, y, depth = x / z, y / z, z
            squared = x * x + y * y
            radial = own._radial(squared)
            u = (x * radial + (2 * own.p1 * x * y + own.p2 * (squared + 2 * x * x))) * own.focal_x
            v = (y * radial + (2 * own.p2 * x * y + own.p1 * (squared + 2 * y * y))) * own.focal_y
            u, v = u + own.centre_x, v + own.centre_y
            seen = (depth > np.float32(c.NEAREST)) & (squared <= own.widest * own.widest)
            seen &= (u >= 0) & (u < own.width) & (v >= 0) & (v < own.height)
        return seen, np.stack([u[seen], v[seen], depth[seen]])

    def height_at_a_metre(self, box: HostArray, up: int) -> float:
        """Of a float32 box along the axis `up`. A fisheye stretches what is near its rim along that rim."""
        focal, centre = np.array(self[:4], np.float32).reshape(2, 2)
        height = (box[2 + up] - box[up]) / focal[up]
        if not self.is_fisheye:
            return height
        squares = (((box[:2] + box[2:]) / 2 - centre) / focal) ** 2 + np.float32(1e-9)
        shrinking = np.sinc(np.sqrt(squares.sum()) / np.float32(math.pi))
        return height * (squares[up] + squares[1 - up] * shrinking) / squares.sum()

    def _radial(self, squared: HostArray) -> HostArray:
        if self.is_fisheye:
            return 1 + squared * (self.k1 + squared * (self.k2 + squared * (self.k3 + squared * self.k4)))
        above = 1 + squared * (self.k1 + squared * (self.k2 + squared * self.k3))
        return above / (1 + squared * (self.k4 + squared * (self.k5 + squared * self.k6)))
