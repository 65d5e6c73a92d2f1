"""Where walkers and cyclists are expected next, so that the clusterer can part them from what they brush.

Cars are left out: one that shows more of itself looks just like one that a wall has swallowed.
Lengths are metres, times seconds, and places on the level complex numbers in the fixed frame.
"""

import cmath
import functools
import math
from collections.abc import Callable
from dataclasses import dataclass

from ...frames import Transform
from ...gpu.arrays import HostArray
from ...tracking import sighting
from ...tracking.types import Tracks
from ..clustering.types import Box
from .motion import Observation

LONGEST, WIDEST, LOWEST = 2.3, 1.2, 0.8
MOST_EXPECTED = 32  # each costs some Python in every frame
AFTER_STOPPING, WHILE_UNSEEN = 3.0, 0.25  # for so long one is still expected
LENGTHENING, WIDENING = 1.0, 0.3  # a second: faster changes of size come from what it touches


@dataclass
class _Walker:
    seen_at: float
    moved_at: float
    velocity: complex
    centre: complex
    axis: complex
    """Along its motion."""
    z: float
    length: float
    width: float
    height: float

    def expected_centre(self, time: float) -> complex:
        return self.centre + (time - self.seen_at) * self.velocity


class Walkers:
    """There are few, and plain Python is quicker for them than NumPy."""

    def __init__(self) -> None:
        self._walkers: dict[int, _Walker] = {}
        self._pending: Callable[[], None] | None = None

    def expected(self, time: float, to_fixed: Transform) -> list[Box]:
        """As boxes, in the frame that `to_fixed` leads from."""
        self.catch_up()
        axes, (x0, y0, z0), yaw = to_fixed.rotation.T.tolist(), to_fixed.translation.tolist(), to_fixed.yaw
        boxes = []
        for walker in self._walkers.values():
            level = walker.expected_centre(time)
            x, y, z = _turned(axes, level.real - x0, level.imag - y0, walker.z - z0)
            boxes.append(
                Box(x, y, z, walker.length, walker.width, walker.height, cmath.phase(walker.axis) - yaw)
            )
        return boxes

    def note(self, tracks: Tracks, seen: Observation, parted: HostArray) -> None:
        """The work is put off, so that the tracks go out first. `parted` marks what was cut out of more."""
        self.catch_up()
        own = Tracks(tracks.ids.copy(), tracks.velocities.copy(), tracks.moving.copy())
        self._pending = functools.partial(self._update, own, seen, parted)

    def catch_up(self) -> None:
        if self._pending:
            update, self._pending = self._pending, None
            update()

    def _update(self, tracks: Tracks, seen: Observation, parted: HostArray) -> None:
        time = seen.moment.time
        self._walkers = {
            key: walker
            for key, walker in self._walkers.items()
            if time - walker.seen_at < WHILE_UNSEEN and time - walker.moved_at < AFTER_STOPPING
        }
        ids, rotation = tracks.ids.tolist(), seen.to_fixed.rotation.tolist()
        known = (ids.index(key) for key in self._walkers if key in ids)
        for row in sorted({*tracks.moving.nonzero()[0].tolist(), *known}):
            box = Box(*seen.sightings[row, sighting.BOX].tolist())
            if box.length >= LONGEST or box.height <= LOWEST:
                continue
            key, (vx, vy, _) = ids[row], _turned(rotation, *tracks.velocities[row].tolist())
            old = self._walkers.get(key)
            new = _along_its_motion(box, complex(vx, vy), time, old)
            if old:
                _leave_out_what_it_touches(new, old, bool(parted[row]))
            if new.width < WIDEST and (old or len(self._walkers) < MOST_EXPECTED):
                self._walkers[key] = new


def _turned(rotation: list[list[float]], x: float, y: float, z: float) -> list[float]:
    return [a * x + b * y + c * z for a, b, c in rotation]


def _along_its_motion(box: Box, velocity: complex, time: float, old: _Walker | None) -> _Walker:
    x, y, z, length, width, height, yaw = box
    moved_at, axis = (old.moved_at, old.axis) if old and not velocity else (time, velocity / abs(velocity))
    turn = cmath.rect(1, yaw) / axis
    cos, sin = abs(turn.real), abs(turn.imag)
    along, across = length * cos + width * sin, length * sin + width * cos
    return _Walker(time, moved_at, velocity, complex(x, y), axis, z, along, across, height)


def _leave_out_what_it_touches(new: _Walker, old: _Walker, parted: bool) -> None:
    """Or its box would grow into the hedge, or slide into it, a little with every frame."""
    free_for = 0 if parted else new.seen_at - old.seen_at
    length = old.length + _within(new.length - old.length, LENGTHENING * free_for)
    width = old.width + _within(new.width - old.width, WIDENING * free_for)
    offset = (new.centre - old.expected_centre(new.seen_at)) / new.axis
    # A hedge lengthens the box at both ends, but widens it on one side only.
    along = _within(offset.real, max(new.length - length, 0) / 2)
    across = math.copysign(max(new.width - width, 0) / 2, offset.imag)
    new.centre -= complex(along, across) * new.axis
    new.length, new.width = length, width
    if parted:
        new.z, new.height = old.z, old.height


def _within(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)
