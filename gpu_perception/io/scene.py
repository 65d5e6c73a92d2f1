"""A street with moving cars and people, ray-cast as a 64-beam lidar would see it. Every label is known."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..gpu.arrays import HostArray

CAR, PERSON, ROAD, SIDEWALK, BUILDING, POLE = 10, 30, 40, 48, 50, 80
_REFLECTANCE = {CAR: 0.15, PERSON: 0.3, ROAD: 0.25, SIDEWALK: 0.33, BUILDING: 0.35, POLE: 0.4}
_REACH = 80  # metres
_LAP = 100  # metres after which what moves comes round again


@dataclass(frozen=True)
class Body:
    """A box that stands on the road, or `lift` above it, and moves the way that it faces."""

    label: int
    x: float
    y: float
    size: tuple[float, float, float]
    yaw: float = 0
    speed: float = 0
    lift: float = 0

    def at(self, time: float) -> "Body":
        along = self.x * math.cos(self.yaw) + self.y * math.sin(self.yaw)
        moved = (along + self.speed * time + _LAP / 2) % _LAP - _LAP / 2 - along if self.speed else 0
        return replace(self, x=self.x + moved * math.cos(self.yaw), y=self.y + moved * math.sin(self.yaw))

    def parts(self) -> list["Body"]:
        if self.label != CAR:
            return [self]
        length, width, height = self.size
        # A chassis, and a cabin that narrows in steps as a windscreen does: shares of length, bottom and top.
        tiers = [(1, 0.17, 0.58), (0.84, 0.58, 0.72), (0.68, 0.72, 0.86), (0.52, 0.86, 1)]
        return [
            replace(
                self, size=(share * length, width, (top - bottom) * height), lift=self.lift + bottom * height
            )
            for share, bottom, top in tiers
        ]


def car(x: float, y: float, yaw: float = 0, speed: float = 0) -> Body:
    return Body(CAR, x, y, (4.4, 1.8, 1.5), yaw, speed)


def person(x: float, y: float, yaw: float = 0, speed: float = 0, lift: float = 0.12) -> Body:
    return Body(PERSON, x, y, (0.3, 0.5, 1.75), yaw, speed, lift)


STREET = (
    car(-14, -2.8, speed=6),
    car(26, 2.8, math.pi, speed=8),
    *(car(x, y, yaw) for x, y, yaw in [(8, -5.8, 0.04), (15, -5.9, -0.03), (-9, 6, 0.25), (-15, 6, 0.25)]),
    person(3, 8.5, speed=1.3),
    person(12, 9.6, math.pi, speed=1.1),
    person(-4, -8.6, math.pi, speed=1.4),
    person(-1.5, -9.2),
    *(Body(SIDEWALK, 0, y, (2 * _REACH, 5, 0.12)) for y in (-10, 10)),
    *(Body(BUILDING, x, y, (17, 10, 9)) for x in (-42, -21, 0, 21, 42) for y in (-17.5, 17.5)),
    *(Body(POLE, x, y, (0.2, 0.2, 5)) for x in (-20, 6, 24) for y in (-7.8, 7.8)),
)


class CastScan(NamedTuple):
    points: HostArray
    """float32 (n, 4), in the sensor's frame."""
    labels: HostArray
    """SemanticKITTI ids."""
    instances: HostArray
    """Each point's place in the list of bodies; -1 on the road."""


def cast(
    time: float,
    bodies: tuple[Body, ...] = STREET,
    beams: int = 64,
    columns: int = 2048,
    height: float = 1.73,
    way: float = 0,
) -> CastScan:
    """The scan at `time`, in seconds, from a sensor that is `height` above the road and `way` along it."""
    pitch = np.radians(np.linspace(2.8, -24.8, beams))[:, None]
    bearing = np.pi * (1 - (2 * np.arange(columns) + 1) / columns)
    rays = np.stack(
        np.broadcast_arrays(np.cos(pitch) * np.cos(bearing), np.cos(pitch) * np.sin(bearing), np.sin(pitch))
    )
    ranges = np.where(rays[2] < 0, -height / rays[2], np.inf)
    instances = np.full(ranges.shape, -1)
    for number, body in enumerate(bodies):
        moved = body.at(time)
        for part in replace(moved, x=moved.x - way).parts():
            facing = _columns_facing(part, bearing)
            distances = _distances(rays[..., facing], part, height)
            instances[:, facing] = np.where(distances < ranges[:, facing], number, instances[:, facing])
            ranges[:, facing] = np.minimum(distances, ranges[:, facing])

    hit = ranges < _REACH
    kinds = [*(body.label for body in bodies), ROAD]
    noise = np.random.default_rng(round(1000 * abs(time))).standard_normal((2, hit.sum()))
    intensity = np.array([_REFLECTANCE[kind] for kind in kinds])[instances[hit]] + 0.04 * noise[1]
    points = np.column_stack([*(rays[:, hit] * (ranges[hit] + 0.01 * noise[0])), intensity.clip(0, 1)])
    return CastScan(points.astype(np.float32), np.array(kinds, np.uint32)[instances[hit]], instances[hit])


def _columns_facing(body: Body, bearings: HostArray) -> HostArray:
    """Those whose rays cross the circle around the body."""
    distance, radius = math.hypot(body.x, body.y), math.hypot(*body.size[:2]) / 2
    spread = math.asin(radius / distance) if distance > radius else math.pi
    return np.flatnonzero(np.cos(bearings - math.atan2(body.y, body.x)) >= math.cos(spread))


def _distances(rays: HostArray, body: Body, height: float) -> HostArray:
    """Where each ray enters the box, by the slab method; infinity if it misses."""
    cos, sin = math.cos(body.yaw), math.sin(body.yaw)
    centre = (body.x * cos + body.y * sin, body.y * cos - body.x * sin, body.lift + body.size[2] / 2 - height)
    directions = (rays[0] * cos + rays[1] * sin, rays[1] * cos - rays[0] * sin, rays[2])
    enter, leave = np.zeros(rays.shape[1:]), np.full(rays.shape[1:], np.inf)
    for middle, side, direction in zip(centre, body.size, directions, strict=True):
        with np.errstate(divide="ignore", invalid="ignore"):
            a, b = (middle - side / 2) / direction, (middle + side / 2) / direction
        enter, leave = np.maximum(enter, np.minimum(a, b)), np.minimum(leave, np.maximum(a, b))
    return np.where(enter < leave, enter, np.inf)
