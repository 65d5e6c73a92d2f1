"""Where no low ray has been: the counterpart of shadows.cuh."""

import numpy as np

from ....frames.sectors import sector_of
from ....gpu.arrays import HostArray
from . import constants as c


def nearest_obstacles(xyz: HostArray, heights: HostArray) -> HostArray:
    """The range in each sector. Beyond it lies shadow."""
    x, y = xyz[:2].compress(~(heights > c.SHADOW_HEIGHT), axis=1)
    nearest = np.full(c.SHADOW_SECTORS, np.inf, np.float32)
    np.minimum.at(nearest, sector_of(x, y, c.SHADOW_SECTORS), np.sqrt(x * x + y * y))
    # A coarse sensor leaves single sectors empty.
    return np.where(nearest < np.inf, nearest, np.maximum(np.roll(nearest, 1), np.roll(nearest, -1)))


def in_shadow(x: HostArray, y: HostArray, shadows: HostArray) -> HostArray:
    return shadows[sector_of(x, y, c.SHADOW_SECTORS)] < np.sqrt(x * x + y * y) + np.float32(c.MARGIN)
