"""Draws the occupancy grid, with the merged cloud beside it and the laser scan on it."""

from typing import Any

import cv2
import numpy as np

from ..frames import Grid
from ..frames.labels import PALETTE
from ..gpu.arrays import HostArray
from ..pipelines.outputs.obstacle_map import grid_picture

_SIDE = 720
_RED = (40, 40, 230)


def draw_map(grid: Any, scan: Any, merged: HostArray) -> HostArray:
    """x points right and y up. `merged` has the fields of cloud_merger/points; each sensor gets a colour."""
    info, corner = grid.info, grid.info.origin.position
    scale = _SIDE / (info.width * info.resolution)

    def paint(picture: HostArray, x: HostArray, y: HostArray, colours: Any) -> HostArray:
        columns, rows = scale * (x - corner.x), _SIDE - scale * (y - corner.y)
        seen = (np.minimum(columns, rows) >= 0) & (np.maximum(columns, rows) < _SIDE - 1)
        for down, right in np.ndindex(2, 2):
            picture[rows[seen].astype(int) + down, columns[seen].astype(int) + right] = colours[seen]
        return picture

    colours = PALETTE[merged["sensor"] + 1].astype("<u4").view(np.uint8).reshape(-1, 4)[:, :3]
    cloud = paint(np.full((_SIDE, _SIDE, 3), 16, np.uint8), merged["x"], merged["y"], colours)

    cells = np.reshape(grid.data, (info.height, info.width))
    greys = grid_picture(Grid(cells, info.resolution, (corner.x, corner.y, corner.z))).to_array()
    picture = cv2.resize(greys.repeat(3, axis=2), (_SIDE, _SIDE), interpolation=cv2.INTER_NEAREST)
    (hits,) = np.isfinite(scan.ranges).nonzero()
    ranges, angles = np.array(scan.ranges)[hits], scan.angle_min + scan.angle_increment * hits
    paint(picture, ranges * np.cos(angles), ranges * np.sin(angles), np.tile(_RED, (len(hits), 1)))
    return np.hstack([cloud, picture])
