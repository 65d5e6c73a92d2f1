"""Parts a mover from the rack or hedge that it brushes: the counterpart of parting.cuh.

A zone is where a mover is expected: x and y from the sensor, the cosine and sine of its yaw, half its
length and width, and the z of its top.
"""

import math
from typing import Any

import numpy as np

from ...errors import FrameError
from ...frames import Transform
from ...gpu.arrays import HostArray, as_array, to_host
from ..types import Box
from . import constants as c

_NO_ZONES = np.empty((0, 7), np.float32)


def as_zones(movers: Any, transform: Transform | None) -> HostArray:
    """From boxes in the frame that `transform` leads to."""
    boxes = to_host(as_array(movers, "movers"))
    if not boxes.size:
        return _NO_ZONES
    if boxes.shape[1:] != (7,) or boxes.dtype.kind not in "fiu" or not np.isfinite(boxes).all():
        raise FrameError(f"movers must be boxes of seven finite numbers, not {boxes.dtype} {boxes.shape}")
    sensor = transform.translation.tolist() if transform else [0, 0, 0]
    return np.array([_zone(Box(*row), *sensor) for row in boxes[: c.MOST_MOVERS].tolist()], np.float32)


def _zone(box: Box, x: float, y: float, z: float) -> tuple[float, ...]:
    length, width, height = (side / 2 + c.ZONE_MARGIN for side in (box.length, box.width, box.height))
    return box.x - x, box.y - y, math.cos(box.yaw), math.sin(box.yaw), length, width, box.z - z + height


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
    return np.where(lengths > longest[movers], movers, -1)
