"""Bearings without an arc tangent, which would round differently on each device."""

import numpy as np

from ..gpu.arrays import HostArray


def sector_of(x: HostArray, y: HostArray, count: int) -> HostArray:
    """Which of `count` sectors around z each point is in. They are twice as wide on the diagonals."""
    pseudo_sine = y / np.maximum(np.abs(x) + np.abs(y), 1e-20)
    quarter_turns = 1 + pseudo_sine
    np.putmask(quarter_turns, x < 0, 3 - pseudo_sine)
    return np.minimum((quarter_turns * (count // 4)).astype(np.int32), count - 1)
