"""Makes the box of a vehicle whole. It grows away from the sensor, as far as no ray has passed there.

There are few, and plain Python is quicker for them than NumPy.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from .kinds import Kind

_WORTH_GROWING = 0.15  # metres
_BROADEST = 1.3  # times a kind's width: a longer side is no front or back


class Vehicle(NamedTuple):
    """As in room.cu: what was seen of it, from the sensor, and by how much each side would like to move."""

    x: float
    y: float
    cos: float
    sin: float
    half_length: float
    half_width: float
    bottom: float
    backwards: float
    forwards: float
    right: float
    left: float


def plan(box: Sequence[float], heading: float | None, kind: Kind, sensor: Sequence[float]) -> Vehicle | None:
    """None if it is whole already. `heading` is that of its motion."""
    assert kind.whole
    (x, y, z, length, width, height, yaw), (whole_length, whole_width) = box, kind.whole
    x, y = x - sensor[0], y - sensor[1]
    if length < _BROADEST * whole_width:  # the rest is along its motion, or else behind what is seen
        turn = (math.atan2(y, x) if heading is None else heading) - yaw
        if abs(math.sin(turn)) > abs(math.cos(turn)):
            length, width, yaw = width, length, yaw + math.pi / 2
    longer, wider = max(whole_length - length, 0), max(whole_width - width, 0)
    if max(longer, wider) < _WORTH_GROWING:
        return None
    cos, sin = math.cos(yaw), math.sin(yaw)
    along, across = _away(x * cos + y * sin, length, longer), _away(y * cos - x * sin, width, wider)
    return Vehicle(x, y, cos, sin, length / 2, width / 2, z - height / 2 - sensor[2], *along, *across)


def _away(offset: float, size: float, missing: float) -> tuple[float, float]:
    """Which of two opposite sides moves; both, if the sensor is between them."""
    if abs(offset) < size / 2:
        return missing / 2, missing / 2
    return (0, missing) if offset > 0 else (missing, 0)


def grown(box: Sequence[float], vehicle: Vehicle, room: Sequence[float]) -> tuple[float, ...]:
    (x, y, z, _, _, height, _), (backwards, forwards, right, left) = box, room
    along, across, cos, sin = (forwards - backwards) / 2, (left - right) / 2, vehicle.cos, vehicle.sin
    length, width = 2 * vehicle.half_length + backwards + forwards, 2 * vehicle.half_width + right + left
    yaw = math.atan2(sin, cos) + (math.pi / 2 if width > length else 0)
    centre = x + along * cos - across * sin, y + along * sin + across * cos, z
    return (
        *centre,
        max(length, width),
        min(length, width),
        height,
        (yaw + math.pi / 2) % math.pi - math.pi / 2,
    )
