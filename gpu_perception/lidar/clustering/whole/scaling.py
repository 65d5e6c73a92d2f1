"""A tolerance and a least number of points that follow the range: the counterpart of scaling.cuh."""

import numpy as np

from ....gpu.arrays import HostArray
from . import constants as c


def draw_in(xyz: HostArray, growth_range: float) -> HostArray:
    """Beyond `growth_range`, heights shrink as 1 / range; further out, a range r becomes 2√(r₀r) − r₀."""
    x, y, z = xyz
    root = np.sqrt(_nearness(x, y, _level_range(growth_range)))
    level = root * (2 - root)
    return np.stack([x * level, y * level, z * _nearness(x, y, np.float32(growth_range))])


def fewest_points(x: HostArray, y: HostArray, min_points: int, growth_range: float) -> HostArray:
    """That a cluster at each place must have."""
    share = _nearness(x, y, np.float32(growth_range) * np.float32(c.POINTS_DELAY))
    return np.maximum(np.float32(min_points) * (share * share), min(min_points, c.FEWEST_POINTS))


def _level_range(growth_range: float) -> np.float32:
    return np.float32(growth_range) * np.float32(c.LEVEL_DELAY)


def _nearness(x: HostArray, y: HostArray, start: np.float32) -> HostArray:
    """1 up to the range `start`, and start / range from there on."""
    with np.errstate(over="ignore"):
        return start / np.maximum(np.minimum(np.sqrt(x * x + y * y), c.FARTHEST), start)
