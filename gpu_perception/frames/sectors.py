"""Bearings without an arc tangent, which would round differently on each device."""

import numpy as np

from ..gpu.arrays import HostArray


def pseudo_angle(x: HostArray, y: HostArray) -> HostArray:
    """Grows with the bearing: from 0 at −y, by 1 with each quarter turn."""
    pseudo_sine = y / np.maximum(np.abs(x) + np.abs(y), 1e-20)
    quarter_turns = 1 + pseudo_sine
    np.putmask(quarter_turns, x < 0, 3 - pseudo_sine)
    return quarter_turns


def sector_of(x: HostArray, y: HostArray, count: int) -> HostArray:
    """Which of `count` sectors around z each point is in. They are twice as wide on the diagonals."""
    return np.minimum((pseudo_angle(x, y) * (count // 4)).astype(np.int32), count - 1)
