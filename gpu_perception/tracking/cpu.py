"""Tracking on the CPU.

Each track is a constant-velocity Kalman filter on its box. Tracks and boxes are paired best first.

A box's centre is a poor measure of motion: it jumps by metres when a car shows another side, or is half
hidden. So a change of size first explains what it can of the centre's shift, and only the rest is motion.
A broad side that faces the sensor is a real surface, though, and counts in full if it is as predicted.

While two objects are one cluster, its box fits neither, and both go on as predicted.
"""

import numpy as np

from ..gpu.arrays import HostArray
from . import model, sighting
from .ids import IdCounter
from .pairs import Pairs
from .state import CLASS, COS, HITS, ID, MISSES, POSITION, PP, PV, ROWS, SEEN_AT, SIN, SIZE, VELOCITY, VV
from .types import Moment, TrackSettings


class CpuTracker:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._states = np.empty((ROWS, 0))

    def step(
        self, sightings: HostArray, moment: Moment, settings: TrackSettings, counter: IdCounter
    ) -> tuple[HostArray, HostArray]:
        boxes, classes, scales = (
            sightings[:, part] for part in (sighting.BOX, sighting.CLASS, sighting.SCALE)
        )
        time, _, viewpoint = moment
        states, seen = self._predict(moment, settings.coast_time), _as_new_tracks(boxes, classes, time)
        pairs = Pairs(states, seen, scales, viewpoint)
        chosen = pairs.assign()
        old, new = pairs.old[chosen], pairs.new[chosen]
        motion, extra_noise = pairs.motion.take(chosen, axis=1), pairs.extra_noise[chosen]
        seen[:, new] = _correct(states.take(old, axis=1), seen.take(new, axis=1), motion, extra_noise)

        hidden, hosts = pairs.merges(chosen)
        seen[:, pairs.new[hosts]] = states[:, pairs.old[hosts]]
        seen[SEEN_AT] = states[SEEN_AT, hidden] = time

        born = np.ones(len(boxes), bool)
        born[new] = False
        seen[ID, born] = (counter.next + np.arange(len(boxes) - len(new))) % 2**31
        counter.advance(len(boxes) - len(new))

        states[MISSES] += 1
        states[MISSES, old] = 0
        coasting = states.take(np.flatnonzero(states[MISSES])[: settings.max_tracks], axis=1)
        self._states = np.concatenate([seen, coasting], axis=1)
        return seen[ID].astype(np.int32), seen[VELOCITY].T

    def _predict(self, moment: Moment, coast_time: float) -> HostArray:
        """The tracks that are still alive, as they should be by now."""
        states, dt, q = self._states, moment.elapsed, model.ACCELERATION**2
        recent = moment.time - states[SEEN_AT] <= coast_time
        recent |= (states[MISSES] == 0) & (dt < model.SLOWEST_FRAME)
        # One that was hardly seen is mostly clutter, and would soon reach for everything around it.
        proven = states[MISSES] <= np.minimum(2 * states[HITS], model.MOST_MISSES)
        states = states.compress(recent & proven, axis=1)
        states[POSITION] += dt * states[VELOCITY]
        carry = np.array([[1, 2 * dt, dt * dt], [0, 1, dt], [0, 0, 1]])
        states[PP : VV + 1] = carry @ states[PP : VV + 1] + [[q * dt**4 / 4], [q * dt**3 / 2], [q * dt**2]]
        return states


def _as_new_tracks(boxes: HostArray, classes: HostArray, time: float) -> HostArray:
    states, (*box, yaw) = np.zeros((ROWS, len(boxes))), boxes.T.clip(-model.FARTHEST, model.FARTHEST)
    states[POSITION], states[SIZE], states[COS], states[SIN] = box[:3], box[3:], np.cos(yaw), np.sin(yaw)
    states[CLASS], states[SEEN_AT], states[HITS] = classes, time, 1
    states[PP], states[VV] = model.NOISE**2, model.FIRST_SPEED**2
    return states


def _correct(tracks: HostArray, seen: HostArray, motion: HostArray, extra_noise: HostArray) -> HostArray:
    """`seen`, with the identity and the updated filter of `tracks`."""
    pp, pv, vv = tracks[PP : VV + 1]
    variance = pp + (model.NOISE + extra_noise + model.NOISE_PER_MISS * tracks[MISSES]) ** 2
    kept, velocity_gain = 1 - pp / variance, pv / variance
    seen[POSITION] -= kept * motion
    seen[VELOCITY] = tracks[VELOCITY] + velocity_gain * motion
    seen[PP], seen[PV], seen[VV] = kept * pp, kept * pv, vv - velocity_gain * pv
    seen[ID], seen[HITS] = tracks[ID], tracks[HITS] + 1
    return seen
