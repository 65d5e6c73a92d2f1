"""Tells from each merge which range sensors are failing."""

import math
from collections.abc import Mapping, Sequence

from .gatherer import Gathering

SILENT = "is silent"

_BLIND_SHARE = 0.01  # of a sensor's usual rays; a covered one still gives a few returns
_SHORTEST_GRACE, _LONGEST_GRACE = 0.3, 0.8  # seconds


class _Record:
    def __init__(self) -> None:
        self.served_at = -math.inf
        """The stamp of the last merge that had a sound frame of it."""
        self.period = 0.0
        self.stamp = math.nan
        self.most_rays = 0

    @property
    def grace(self) -> float:
        """A frame may get lost now and then, and a slow sensor has none for some merges."""
        return min(max(1.5 * self.period, _SHORTEST_GRACE), _LONGEST_GRACE)


class Watchdog:
    def __init__(self, names: Sequence[str]) -> None:
        self._records = {name: _Record() for name in names}
        self._start = self._last = math.inf

    def check(
        self, stamp: float, gathering: Gathering, rays: Mapping[str, tuple[int, int]]
    ) -> dict[str, str | None]:
        """The failing sensors, with what is wrong; or with None if it is too early to tell.

        `rays` has, for each sensor that was merged, those that measured something and all.
        """
        if stamp < self._last:
            self._start = stamp
        self._last, faults = stamp, dict[str, str | None]()
        for name, record in self._records.items():
            record.served_at = min(record.served_at, stamp)
            if name in gathering.frozen:
                faults[name] = "is frozen: its stamp stands still"
            elif name in rays:
                measured, count = rays[name]
                record.most_rays = max(record.most_rays, count)
                if measured <= _BLIND_SHARE * record.most_rays:
                    faults[name] = f"is blind: it has {measured} valid returns outside the robot"
                    continue
                own = gathering.frames[name][0].seconds
                if own > record.stamp:
                    record.period = own - record.stamp
                record.served_at, record.stamp = stamp, own
            elif stamp - record.served_at > record.grace:
                faults[name] = SILENT if stamp - self._start > _LONGEST_GRACE else None
        return faults
