"""An image of all directions from a sensor: the counterpart of directions.cuh."""

import numpy as np

from ..gpu.arrays import HostArray
from .cloud import squared_length
from .sectors import sector_of


def pixels_and_ranges(xyz: HostArray, rows: int, columns: int) -> tuple[HostArray, HostArray]:
    """Rows are steps in the sine of the elevation, and columns are sectors."""
    ranges = np.sqrt(squared_length(xyz))
    sines = xyz[2] / np.maximum(ranges, np.float32(1e-10))
    row = np.minimum(((sines + 1) * (rows // 2)).astype(np.int32), rows - 1)
    return row * columns + sector_of(xyz[0], xyz[1], columns), ranges
