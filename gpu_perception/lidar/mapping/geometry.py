"""Where one frame's grid and scan lie. Points are measured from the sensors, along the map's axes."""

import functools
import math
from typing import NamedTuple

import numpy as np

from ...frames import Cloud, Transform
from ...frames.sectors import pseudo_angle
from ...frames.viewpoints import Viewpoints
from ...gpu.arrays import HostArray
from . import constants as c
from .types import MapSettings


class Geometry(NamedTuple):
    transform: Transform | None
    sensors: Viewpoints | None
    shift: tuple[float, ...]
    """From a point to its place in the map's frame,"""
    to_grid: tuple[float, float]
    """and to its place from the grid's corner."""
    corner: tuple[float, float, float]
    floor: float
    """Its z, as a point would have it; NaN if that is not known."""

    @classmethod
    def of(cls, cloud: Cloud, given: Transform | None, settings: MapSettings) -> "Geometry":
        transform, sensors = cloud.transform_from_sensor(given), cloud.viewpoints
        x, y, z = shift = tuple(transform.translation.tolist()) if transform else (0.0, 0.0, 0.0)
        # On whole cells, so that the grid does not shimmer in a fixed frame.
        left, bottom = (
            (round(at / settings.resolution) - settings.side // 2) * settings.resolution for at in (x, y)
        )
        floor = settings.floor_height
        return cls(
            transform,
            sensors and sensors.turned(given),
            shift,
            to_grid=(x - left, y - bottom),
            corner=(left, bottom, floor or 0.0),
            floor=math.nan if floor is None else floor - z,
        )


@functools.lru_cache(maxsize=8)
def ray_edges(rays: int) -> tuple[HostArray, int]:
    """The rising pseudo-angles at which a scan's rays end, and the ray that ends at the first of them."""
    angles = (np.arange(rays) + 0.5) * (2 * math.pi / rays) - math.pi
    edges = pseudo_angle(np.cos(angles), np.sin(angles))
    return np.sort(edges).astype(np.float32), int(edges.argmin())


def _bearing_directions() -> HostArray:
    quarter_turns = (np.arange(c.BEARINGS) + 0.5) / (c.BEARINGS // 4)
    y = np.where(quarter_turns < 2, quarter_turns - 1, 3 - quarter_turns)
    x = np.where(quarter_turns < 2, 1 - np.abs(y), np.abs(y) - 1)
    return (np.stack([x, y]) / np.hypot(x, y)).astype(np.float32)


DIRECTIONS = _bearing_directions()
"""(2, BEARINGS): the unit vector through the middle of each."""
