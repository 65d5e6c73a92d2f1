"""Where one frame's grid and scan lie. Points are measured from the sensors, along the map's axes."""

import functools
import math
from typing import NamedTuple

import numpy as np

from ...frames import Cloud, Transform
from ...frames.sectors import pseudo_angle
from ...frames.viewpoints import MOST_VIEWPOINTS, ONE_SENSOR, Viewpoints
from ...gpu.arrays import HostArray
from . import constants as c
from .types import MapSettings

_NO_RAYS = np.empty((0, 4), np.float32)
_SAME_PLACE = 0.01  # metres


class Geometry(NamedTuple):
    transform: Transform | None
    sensors: Viewpoints
    open_rays: HostArray
    """float32 (n, 4): where each ends, and its sensor."""
    shift: tuple[float, ...]
    """From a point to its place in the map's frame,"""
    to_grid: tuple[float, float]
    """and to its place from the grid's corner."""
    corner: tuple[float, float, float]
    floor: float
    """Its z, as a point would have it; NaN if that is not known."""

    @classmethod
    def of(
        cls,
        cloud: Cloud,
        open_rays: Cloud | None,
        given: Transform | None,
        floor: float | None,
        settings: MapSettings,
    ) -> "Geometry":
        transform = cloud.transform_from_sensor(given)
        sensors, rays = cloud.viewpoints or Viewpoints(ONE_SENSOR[0], ONE_SENSOR, (len(cloud),)), _NO_RAYS
        if open_rays:
            sensors, rays = _with_open_rays(sensors, open_rays, given)
        x, y, z = shift = tuple(transform.translation.tolist()) if transform else (0.0, 0.0, 0.0)
        left, bottom = (corner_cell(at, settings) * settings.resolution for at in (x, y))
        return cls(
            transform,
            sensors.turned(given),
            rays,
            shift,
            to_grid=(x - left, y - bottom),
            corner=(left, bottom, settings.floor_height or 0.0),
            floor=math.nan if floor is None else floor - z,
        )

    @property
    def plane(self) -> float:
        """The z at which the grid is taken to lie, which matters when the robot tilts."""
        return 0.0 if math.isnan(self.floor) else self.floor


def corner_cell(middle: float, settings: MapSettings) -> int:
    """On whole cells, so that a grid does not shimmer in a fixed frame."""
    return round(middle / settings.resolution) - settings.side // 2


def _with_open_rays(
    sensors: Viewpoints, rays: Cloud, given: Transform | None
) -> tuple[Viewpoints, HostArray]:
    """A laser that hit nothing is not among the cloud's sensors yet."""
    own = rays.viewpoints or Viewpoints(ONE_SENSOR[0], ONE_SENSOR, (len(rays),))
    offsets, numbers = sensors.offsets, []
    for place in own.offsets + (own.centre - sensors.centre):
        distances = np.abs(offsets - place).max(axis=1)
        is_new = distances.min() > _SAME_PLACE and len(offsets) < MOST_VIEWPOINTS
        numbers.append(len(offsets) if is_new else distances.argmin())
        offsets = np.vstack([offsets, place]) if is_new else offsets
    ends = sensors.ends + sensors.ends[-1:] * (len(offsets) - len(sensors.ends))

    xyz = rays.xyz()
    is_finite = np.isfinite(xyz).all(axis=0)
    xyz = xyz.clip(-c.FARTHEST, c.FARTHEST) - sensors.centre[:, None]
    rows = np.vstack(
        [given.rotate(xyz) if given else xyz, np.array(numbers, np.float32)[own.sensor_of_each_point()]]
    )
    return Viewpoints(sensors.centre, offsets, ends), np.ascontiguousarray(rows.T[is_finite])


class ScanRays(NamedTuple):
    edges: HostArray
    """The rising pseudo-angles at which they end."""
    first: int
    """The ray that ends at the first edge."""
    directions: HostArray
    """(2, n)."""


@functools.lru_cache(maxsize=8)
def scan_rays(count: int) -> ScanRays:
    angles = np.arange(count) * (2 * math.pi / count) - math.pi
    edges = pseudo_angle(np.cos(angles + math.pi / count), np.sin(angles + math.pi / count))
    directions = np.array([np.cos(angles), np.sin(angles)], np.float32)
    return ScanRays(np.sort(edges).astype(np.float32), int(edges.argmin()), directions)


def _bearing_directions() -> HostArray:
    quarter_turns = (np.arange(c.BEARINGS) + 0.5) / (c.BEARINGS // 4)
    y = np.where(quarter_turns < 2, quarter_turns - 1, 3 - quarter_turns)
    x = np.where(quarter_turns < 2, 1 - np.abs(y), np.abs(y) - 1)
    return (np.stack([x, y]) / np.hypot(x, y)).astype(np.float32)


DIRECTIONS = _bearing_directions()
"""(2, BEARINGS): the unit vector through the middle of each."""
