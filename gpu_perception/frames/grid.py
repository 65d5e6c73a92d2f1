"""An occupancy grid."""

from typing import NamedTuple

from ..gpu.arrays import HostArray

UNKNOWN, FREE, OCCUPIED = -1, 0, 100


class Grid(NamedTuple):
    """As nav_msgs/OccupancyGrid."""

    cells: HostArray
    """int8, rows along y by columns along x: 100 occupied, 0 free, −1 unknown."""
    resolution: float
    origin: tuple[float, float, float]
    """The outer corner of the first cell."""
