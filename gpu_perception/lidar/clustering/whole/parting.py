"""Parts a mover from the rack or hedge that it brushes: the counterpart of parting.cuh.

A zone is where a mover is expected: x and y from the sensor, the cosine and sine of its yaw, half its
length and width, and the z of its top.
"""

import math
import reprlib
from typing import Any

import numpy as np

from ....core.errors import FrameError
from ....frames import Transform
from ....gpu.arrays import HostArray
from . import constants as c

Zone = tuple[float, ...]


def as_zones(movers: Any, transform: Transform | None) -> list[Zone]:
    """From boxes in the frame that `transform` leads to. There are few, so this is plain Python."""
    x0, y0, z0 = transform.translation.tolist() if transform else (0, 0, 0)
    margin = c.ZONE_MARGIN
    try:
        zones: list[Zone] = [
            (
                x - x0,
                y - y0,
                math.cos(yaw),
                math.sin(yaw),
                length / 2 + margin,
                width / 2 + margin,
                z - z0 + height / 2 + margin,
            )
            for x, y, z, length, width, height, yaw in (map(float, box) for box in movers)
        ]
        if not math.isfinite(sum(map(sum, zones))):
            raise ValueError
    except (TypeError, ValueError):
        raise FrameError(
            f"movers must be boxes of seven finite numbers, not {reprlib.repr(movers)}"
        ) from None
    return zones[: c.MOST_MOVERS]


def zone_of(x: HostArray, y: HostArray, z: HostArray, zones: HostArray) -> HostArray:
    """The first zone that each point is in, or -1."""
    found = np.full(len(x), -1)
    for number, (centre_x, centre_y, cos, sin, length, width, top) in reversed(list(enumerate(zones))):
        near = np.flatnonzero(np.abs(x - centre_x) <= 2 * (length + width))
        dx, dy = x[near] - centre_x, y[near] - centre_y
        inside = (np.abs(dx * cos + dy * sin) <= length) & (np.abs(dy * cos - dx * sin) <= width)
        found[near[inside & (z[near] <= top)]] = number
    return found


def swallowed_movers(xyz: HostArray, lengths: HostArray, zones: HostArray) -> HostArray:
    """For each point, the mover that it is to be given to, or -1. `lengths` are of the points' fragments."""
    movers = zone_of(xyz[0], xyz[1], xyz[2], zones)
    longest = 2 * zones[:, 4] + np.float32(c.SWALLOWED)
    # A car that shows more of itself looks just like one that a wall has swallowed.
    longest[2 * zones[:, 4] > np.float32(c.RIDER_LENGTH)] = np.inf
    return np.where(lengths > longest[movers], movers, -1)
