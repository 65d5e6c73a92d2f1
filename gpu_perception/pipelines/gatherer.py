"""Decides which frames of several sensors are merged, and when, for topics and bags alike.

The first sensor that is not absent leads: each of its frames is merged with the others' nearest in time.
A sensor that lets a merge time out is absent, and is not waited for, until it sends again.
"""

import math
import statistics
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from ..wire import Header
from .inputs import Stamped

_USUAL_PERIOD, _LONGEST_PERIOD = 0.1, 0.5  # seconds
_JITTER = 0.01
_OVERDUE = 0.5
_JUMP = 1.0  # stamps that go back further than this come from a bag that has started again
_KEPT = 16  # frames of each sensor
_ADVANCES = 3  # merges in a row that show a clock to be ahead, since the lead may be late once
_REMEMBERED = 6  # stamps and arrivals, for its period


class Gathering(NamedTuple):
    """By sensor. Those that have nothing to give now are in neither."""

    frames: dict[str, Stamped]
    offsets: dict[str, float]
    """The seconds by which a new frame's stamp missed the lead's, so that it was left out."""
    frozen: Collection[str] = ()
    """Those whose latest frame had the stamp of the one before."""


class _Arrival(NamedTuple):
    header: Header
    value: Any
    time: float


class _Sensor:
    def __init__(self) -> None:
        self.fresh: deque[_Arrival] = deque(maxlen=_KEPT)
        self.used: _Arrival | None = None
        self.is_absent = self.is_frozen = False
        self.heard_at = -math.inf
        self._advances: deque[float] = deque(maxlen=_ADVANCES)
        self._stamps: deque[float] = deque(maxlen=_REMEMBERED)
        self._arrivals: deque[float] = deque(maxlen=_REMEMBERED)

    def add(self, frame: _Arrival) -> None:
        self.fresh.append(frame)
        self._stamps.append(frame.header.seconds)
        self._arrivals.append(frame.time)
        self.is_absent = False

    def is_far_past(self, stamp: float) -> bool:
        return bool(self._stamps) and self._stamps[-1] > stamp + _JUMP

    def repeats(self, stamp: float) -> bool:
        return bool(self._stamps) and self._stamps[-1] == stamp

    def advance_on(self, lead: _Arrival) -> float:
        """By how much its stamps were ahead when that frame came. Its frames of that stamp are so old."""
        stamps = zip(reversed(self._stamps), reversed(self._arrivals), strict=False)
        newest = next((stamp for stamp, arrival in stamps if arrival <= lead.time), -math.inf)
        self._advances.append(newest - lead.header.seconds)
        return min(self._advances)

    def forget(self) -> None:
        self._advances.clear()
        self.fresh.clear()
        self._stamps.clear()
        self.used = None

    @property
    def period(self) -> float:
        """Of its stamps."""
        gaps = [later - earlier for earlier, later in pairwise(self._stamps) if later > earlier]
        return min(*gaps, _LONGEST_PERIOD) if gaps else _USUAL_PERIOD

    @property
    def due(self) -> float:
        """When its next frame should arrive."""
        gaps = [later - earlier for earlier, later in pairwise(self._arrivals)] or [_USUAL_PERIOD]
        return self._arrivals[-1] + min(statistics.median_low(gaps), 1) if self._arrivals else -math.inf

    def has_reached(self, stamp: float) -> bool:
        """Whether its next frame would be no nearer to that stamp."""
        return bool(self._stamps) and self._stamps[-1] >= stamp - self.period / 2 - _JITTER

    def take(self, lead: _Arrival, timeout: float) -> tuple[_Arrival | None, float | None]:
        """Its frame for that one, which may have served before; or else by how much a new one missed."""
        stamp = lead.header.seconds

        def gap(frame: _Arrival) -> float:
            return abs(frame.header.seconds - stamp)

        is_current = lead.time <= self.due + timeout
        reusable = (
            [self.used] if self.used and is_current and gap(self.used) <= self.period / 2 + _JITTER else []
        )
        nearest = min([*reversed(self.fresh), *reusable], key=gap, default=None)
        if nearest is None:
            return None, None
        while any(frame is nearest for frame in self.fresh):
            self.fresh.popleft()
        if gap(nearest) > self.period + timeout:
            return None, nearest.header.seconds - stamp
        self.used = nearest
        return nearest, None


class Gatherer:
    """Times are seconds on any one clock."""

    def __init__(self, names: Sequence[str], timeout: float) -> None:
        self._sensors, self._timeout = {name: _Sensor() for name in names}, timeout
        self._last: tuple[_Sensor | None, float] = None, -math.inf  # the lead and the stamp of the last merge

    def silent(self, now: float, start: float) -> list[str]:
        """Those whose next frame is long overdue."""
        return [
            name
            for name, sensor in self._sensors.items()
            if now > max(sensor.due, sensor.heard_at, start) + _OVERDUE
        ]

    @property
    def deadline(self) -> float:
        """When `ready` gives something even if no frame comes."""
        lead, *others = self._present()
        if lead.fresh:
            return lead.fresh[0].time + self._timeout
        waiting = min((sensor.fresh[0].time for sensor in others if sensor.fresh), default=math.inf)
        return max(waiting, lead.due) + self._timeout

    def add(self, name: str, stamped: Stamped, now: float) -> None:
        if self._sensors[name].is_far_past(stamp := stamped[0].seconds):
            for sensor in self._sensors.values():
                if sensor.is_far_past(stamp):
                    sensor.forget()
        own = self._sensors[name]
        own.is_frozen, own.heard_at = own.repeats(stamp), now
        # A frozen sensor must not hold the others at its stamp. Alone, it is better than nothing.
        if not own.is_frozen or all(sensor.is_frozen for sensor in self._present()):
            own.add(_Arrival(*stamped, now))

    def ready(self, now: float) -> Iterator[tuple[Header, Gathering]]:
        while True:
            (lead, *others), is_overdue = self._present(), now >= (deadline := self.deadline)
            if lead.fresh and self._is_merged_already(lead):
                lead.fresh.popleft()
            elif lead.fresh:
                late = [sensor for sensor in others if not sensor.has_reached(lead.fresh[0].header.seconds)]
                if late and not is_overdue:
                    return
                for sensor in late:
                    sensor.is_absent = not sensor.fresh
                yield self._gather(lead)
            elif is_overdue and deadline < math.inf:
                lead.is_absent = True
                self._catch_up(self._present()[0])
            else:
                return

    def _present(self) -> list[_Sensor]:
        return [sensor for sensor in self._sensors.values() if not sensor.is_absent]

    def _is_merged_already(self, lead: _Sensor) -> bool:
        """When the lead changes, stamps must not go back."""
        last_lead, stamp = self._last
        return lead is not last_lead and stamp - _JUMP < lead.fresh[0].header.seconds <= stamp

    def _catch_up(self, lead: _Sensor) -> None:
        while len(lead.fresh) > 1:
            lead.fresh.popleft()

    def _gather(self, lead: _Sensor) -> tuple[Header, Gathering]:
        lead.used = first = lead.fresh.popleft()
        self._last = lead, first.header.seconds
        gathering = Gathering({}, {}, [name for name, sensor in self._sensors.items() if sensor.is_frozen])
        usual_delay = self._timeout + lead.period + _USUAL_PERIOD  # of a sweep that is stamped at its start
        for name, sensor in self._sensors.items():
            if sensor is not lead and (advance := sensor.advance_on(first)) > usual_delay:
                sensor.fresh.clear()
                gathering.offsets[name] = advance
                continue
            frame, offset = (first, None) if sensor is lead else sensor.take(first, self._timeout)
            if frame:
                gathering.frames[name] = frame.header, frame.value
            elif offset is not None:
                gathering.offsets[name] = offset
        return first.header, gathering
