"""nav_msgs/OccupancyGrid."""

from ..frames import Grid
from ..gpu.arrays import bytes_of
from .cdr import Bytes, Header, Writer


def encode_grid(header: Header, grid: Grid) -> Bytes:
    writer, (height, width) = Writer(), grid.cells.shape
    writer.header(header)
    writer.put("iIfII", header.sec, header.nanosec, grid.resolution, width, height)
    writer.put("7d", *grid.origin, 0, 0, 0, 1)
    writer.blob(bytes_of(grid.cells), padding=0)
    return writer.finish()
