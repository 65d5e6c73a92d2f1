"""Tracking on the CPU. model.py describes the method."""

import numpy as np

from ..gpu.arrays import HostArray
from . import model, sighting
from .ids import IdCounter
from .pairs import Pairs
from .table import CLASS, COS, HITS, ID, MISSES, POSITION, PP, PV, ROWS, SEEN_AT, SIN, SIZE, VELOCITY, VV
from .types import Moment, TrackSettings


class CpuTracker:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._table = np.empty((ROWS, 0))

    def step(
        self, sightings: HostArray, moment: Moment, settings: TrackSettings, counter: IdCounter
    ) -> tuple[HostArray, HostArray]:
        boxes, classes, scales = (
            sightings[:, part] for part in (sighting.BOX, sighting.CLASS, sighting.SCALE)
        )
        time, _, viewpoint = moment
        table, seen = self._predict(moment, settings.coast_time), _as_new_tracks(boxes, classes, time)
        pairs = Pairs(table, seen, scales, viewpoint)
        chosen = pairs.assign()
        old, new = pairs.old[chosen], pairs.new[chosen]
        motion, doubt = pairs.motion.take(chosen, axis=1), pairs.doubt[chosen]
        seen[:, new] = _correct(table.take(old, axis=1), seen.take(new, axis=1), motion, doubt)

        hidden, hosts = pairs.merges(chosen)
        seen[:, pairs.new[hosts]] = table[:, pairs.old[hosts]]
        seen[SEEN_AT] = table[SEEN_AT, hidden] = time

        born = np.ones(len(boxes), bool)
        born[new] = False
        seen[ID, born] = (counter.next + np.arange(len(boxes) - len(new))) % 2**31
        counter.advance(len(boxes) - len(new))

        table[MISSES] += 1
        table[MISSES, old] = 0
        coasting = table.take(np.flatnonzero(table[MISSES])[: settings.max_tracks], axis=1)
        self._table = np.concatenate([seen, coasting], axis=1)
        return seen[ID].astype(np.int32), seen[VELOCITY].T

    def _predict(self, moment: Moment, coast_time: float) -> HostArray:
        """The tracks that are still alive, as they should be by now."""
        table, dt, q = self._table, moment.elapsed, model.ACCELERATION**2
        recent = moment.time - table[SEEN_AT] <= coast_time
        recent |= (table[MISSES] == 0) & (dt < model.SLOWEST_FRAME)
        # One that was hardly seen is mostly clutter, and would soon reach for everything around it.
        proven = table[MISSES] <= np.minimum(2 * table[HITS], model.MOST_MISSES)
        table = table.compress(recent & proven, axis=1)
        table[POSITION] += dt * table[VELOCITY]
        carry = np.array([[1, 2 * dt, dt * dt], [0, 1, dt], [0, 0, 1]])
        table[PP : VV + 1] = carry @ table[PP : VV + 1] + [[q * dt**4 / 4], [q * dt**3 / 2], [q * dt**2]]
        return table


def _as_new_tracks(boxes: HostArray, classes: HostArray, time: float) -> HostArray:
    table, (*box, yaw) = np.zeros((ROWS, len(boxes))), boxes.T.clip(-model.FARTHEST, model.FARTHEST)
    table[POSITION], table[SIZE], table[COS], table[SIN] = box[:3], box[3:], np.cos(yaw), np.sin(yaw)
    table[CLASS], table[SEEN_AT], table[HITS] = classes, time, 1
    table[PP], table[VV] = model.NOISE**2, model.FIRST_SPEED**2
    return table


def _correct(tracks: HostArray, seen: HostArray, motion: HostArray, doubt: HostArray) -> HostArray:
    """`seen`, with the identity and the updated filter of `tracks`."""
    pp, pv, vv = tracks[PP : VV + 1]
    variance = pp + (model.NOISE + doubt + model.NOISE_PER_MISS * tracks[MISSES]) ** 2
    kept, velocity_gain = 1 - pp / variance, pv / variance
    seen[POSITION] -= kept * motion
    seen[VELOCITY] = tracks[VELOCITY] + velocity_gain * motion
    seen[PP], seen[PV], seen[VV] = kept * pp, kept * pv, vv - velocity_gain * pv
    seen[ID], seen[HITS] = tracks[ID], tracks[HITS] + 1
    return seen
