"""Step 4: from the surface to each point's height and label."""

import numpy as np

from ....gpu.arrays import HostArray
from . import constants as c
from .cells import Cells, Points


def on_the_ground(
    points: Points, heights: HostArray, cells: Cells, thickness: HostArray, ground_thickness: float
) -> HostArray:
    """Which points are no higher than the ground is thick. It is thinner beside and under obstacles."""
    in_open = thickness.ravel()
    at_foot = np.minimum(in_open, c.FOOT)
    beside = np.maximum(np.float32(c.STEP) * np.float32(ground_thickness), np.float32(c.FOOT))
    limits = np.where(cells.flat.ravel(), in_open, np.minimum(in_open, beside))

    above = heights - in_open[points.cells]
    covered = np.zeros(len(in_open) * c.COLUMNS, bool)
    covered[points.columns.compress((above > 0) & (above < c.COVER + c.COVER_SLOPE * points.ranges))] = True
    ground = heights <= limits[points.cells]
    is_doubtful = covered.take(points.columns)
    is_doubtful[points.edge_on] = True
    feet = np.flatnonzero(is_doubtful & ground)
    ground[feet] = np.abs(heights[feet]) <= at_foot[points.cells[feet]]
    return ground


def under_the_ground(points: Points, heights: HostArray) -> HostArray:
    return heights < -(c.UNDERGROUND_DEPTH + c.UNDERGROUND_SLOPE * points.ranges)
