"""The topics of the obstacle map."""

import numpy as np

from ...frames import Cloud, Field, Grid, Image
from ...frames.grid import FREE, OCCUPIED
from ...gpu.arrays import HostArray
from ...lidar.mapping import ObstacleMap
from ...wire import Header, types
from ...wire.nav import encode_grid
from ...wire.sensor import encode_laser_scan
from . import Output, Outputs
from .lidar import encode_dense_cloud

TOPICS = {"scan": types.LASER_SCAN, "points": types.CLOUD, "ground": types.CLOUD, "grid": types.GRID}

# Nav2's collision monitor knows the field height.
_FIELDS = tuple(Field(name, 4 * i) for i, name in enumerate(("x", "y", "z", "height")))


def outputs(header: Header, found: ObstacleMap) -> Outputs:
    return {
        "scan": Output(header, lambda: found.scan, encode_laser_scan),
        "points": Output(header, lambda: _cloud(found.points), encode_dense_cloud),
        "ground": Output(header, lambda: _cloud(found.ground), encode_dense_cloud),
        "grid": Output(header, lambda: found.grid, encode_grid),
    }


def grid_picture(grid: Grid) -> Image:
    """In the greys of Nav2's map files, with x to the right and y up."""
    greys = np.select([grid.cells == FREE, grid.cells == OCCUPIED], [254, 0], 205)
    return Image.from_array(greys[::-1].astype(np.uint8))


def _cloud(rows: HostArray) -> Cloud:
    return Cloud(rows, _FIELDS, len(rows), 1, 4 * len(_FIELDS))
