"""Tracks boxes with a constant-velocity Kalman filter each."""

import numpy as np

from ..gpu.arrays import HostArray
from .pairs import Pairs
from .table import CLASS, COS, HITS, ID, MISSES, POSITION, PP, PV, ROWS, SEEN_AT, SIN, SIZE, VELOCITY, VV
from .types import TrackSettings

# In metres and seconds.
_NOISE = 0.08  # of a measured position
_ACCELERATION = 1.5
_FIRST_SPEED = 10.0  # what a new track may be doing
_MOST_MISSES = 100  # ends tracks even if the clock stands still


class BoxTracker:
    def __init__(self) -> None:
        self._next_id = 0
        self.reset()

    def reset(self) -> None:
        self._table, self._time = np.empty((ROWS, 0)), -np.inf

    def step(
        self,
        boxes: HostArray,
        classes: HostArray,
        scales: HostArray,
        viewpoint: HostArray | None,
        time: float,
        settings: TrackSettings,
    ) -> tuple[HostArray, HostArray]:
        """The id and the velocity of each (m, 7) box. `scales` are its units in a metre."""
        if time < self._time:
            self.reset()
        table, seen = self._predict(time, settings.coast_time), _as_new_tracks(boxes, classes, time)
        pairs = Pairs(table, seen, scales, viewpoint)
        chosen = pairs.assign()
        old, new = pairs.old[chosen], pairs.new[chosen]
        motion, doubt = pairs.motion.take(chosen, axis=1), pairs.doubt[chosen]
        seen[:, new] = _correct(table.take(old, axis=1), seen.take(new, axis=1), motion, doubt)

        # While two objects are one cluster, its box fits neither: both go on as predicted.
        hidden, hosts = pairs.merges(chosen)
        seen[:, pairs.new[hosts]] = table[:, pairs.old[hosts]]
        seen[SEEN_AT] = table[SEEN_AT, hidden] = time

        born = np.ones(len(boxes), bool)
        born[new] = False
        ids = self._next_id + np.arange(len(boxes) - len(new))
        seen[ID, born], self._next_id = ids % 2**31, self._next_id + len(ids)

        table[MISSES] += 1
        table[MISSES, old] = 0
        coasting = table.take(np.flatnonzero(table[MISSES])[: settings.max_tracks], axis=1)
        self._table, self._time = np.concatenate([seen, coasting], axis=1), time
        return seen[ID], seen[VELOCITY].T

    def _predict(self, time: float, coast_time: float) -> HostArray:
        """The tracks that are still alive, as they should be by now."""
        table, dt, q = self._table, min(time - self._time, 1e6), _ACCELERATION**2
        # A track that was seen in the last frame gets its chance, however slow the sensor.
        recent = (time - table[SEEN_AT] <= coast_time) | ((table[MISSES] == 0) & (dt < 2))
        # One that was hardly seen is mostly clutter, and would soon reach for everything around it.
        table = table.compress(recent & (table[MISSES] <= np.minimum(2 * table[HITS], _MOST_MISSES)), axis=1)
        table[POSITION] += dt * table[VELOCITY]
        carry = np.array([[1, 2 * dt, dt * dt], [0, 1, dt], [0, 0, 1]])
        table[PP : VV + 1] = carry @ table[PP : VV + 1] + [[q * dt**4 / 4], [q * dt**3 / 2], [q * dt**2]]
        return table


def _as_new_tracks(boxes: HostArray, classes: HostArray, time: float) -> HostArray:
    table, (*box, yaw) = np.zeros((ROWS, len(boxes))), boxes.T.clip(-1e9, 1e9)
    table[POSITION], table[SIZE], table[COS], table[SIN] = box[:3], box[3:], np.cos(yaw), np.sin(yaw)
    table[CLASS], table[SEEN_AT], table[PP], table[VV], table[HITS] = (
        classes,
        time,
        _NOISE**2,
        _FIRST_SPEED**2,
        1,
    )
    return table


def _correct(tracks: HostArray, seen: HostArray, motion: HostArray, doubt: HostArray) -> HostArray:
    """`seen`, with the identity and the updated filter of `tracks`."""
    pp, pv, vv = tracks[PP : VV + 1]
    # What comes out from behind something shows only a part of itself at first.
    variance = pp + (_NOISE + doubt + 0.15 * tracks[MISSES]) ** 2
    kept, velocity_gain = 1 - pp / variance, pv / variance
    seen[POSITION] -= kept * motion
    seen[VELOCITY] = tracks[VELOCITY] + velocity_gain * motion
    seen[PP], seen[PV], seen[VV] = kept * pp, kept * pv, vv - velocity_gain * pv
    seen[ID], seen[HITS] = tracks[ID], tracks[HITS] + 1
    return seen
