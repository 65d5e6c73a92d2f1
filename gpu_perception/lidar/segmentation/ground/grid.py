"""The polar grid. It needs no logarithm or arc tangent, which would round differently on each device."""

import numpy as np

from ....gpu.arrays import HostArray
from . import constants as c

# A float's bits grow about as its logarithm does. These many of the lowest lie within a ring, and a column.
_RING_BITS, _COLUMN_BITS = 18, 16
_FIRST = int(np.float32(c.RING_OFFSET).view(np.int32))


def _range_at(half_rings: HostArray) -> HostArray:
    return (_FIRST + (half_rings << _RING_BITS - 1)).astype(np.int32).view(np.float32) - c.RING_OFFSET


def _sector_directions() -> tuple[HostArray, HostArray]:
    quarter_turns = (np.arange(c.SECTORS, dtype=np.float32) + 0.5) / (c.SECTORS // 4)
    y = np.where(quarter_turns < 2, quarter_turns - 1, 3 - quarter_turns)
    x = np.where(quarter_turns < 2, 1 - np.abs(y), np.abs(y) - 1)
    length = np.sqrt(x * x + y * y)
    return x / length, y / length


RADII = _range_at(2 * np.arange(c.RINGS) + 1)
DEPTHS = np.diff(_range_at(2 * np.arange(c.RINGS + 1)))
WIDTHS = RADII * (6.2831853 / c.SECTORS)
X, Y = (RADII[:, None] * part for part in _sector_directions())
"""The middle of each cell."""


def column_rings(ranges: HostArray) -> HostArray:
    """Counted in columns, of which a ring has COLUMNS."""
    columns = ((ranges + c.RING_OFFSET).view(np.int32) - _FIRST) >> _COLUMN_BITS
    return np.minimum(columns, c.RINGS * c.COLUMNS - 1)
