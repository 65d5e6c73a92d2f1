"""Tracks boxes with a constant-velocity Kalman filter each, and an optimal assignment.

A box's centre is a poor measure of motion: it jumps by metres when a car shows another side, or is half
hidden. So a change of size first explains what it can of the centre's shift, and only the rest is motion.
A broad side that faces the sensor is a real surface, though, and counts in full if it is near the prediction.
"""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from ..gpu.arrays import HostArray
from .types import TrackSettings

# In metres and seconds. The filter's covariance is the same on every axis.
_NOISE = 0.08  # of a measured position
_ACCELERATION = 1.5
_FIRST_SPEED = 10.0  # what a new track may be doing
_JITTER = 0.02  # a change of half-size that explains nothing
_BROAD = 1.0  # a side that is this long is a surface
_GATE = 1.0  # beyond three standard deviations of the prediction
_MOST_MISSES = 100  # ends tracks even if the clock stands still
_LONGEST_MERGE = 20  # frames

# The columns of the table of tracks. The first seven are a box.
_POSITION, _SIZE, _YAW, _VELOCITY = slice(0, 3), slice(3, 6), 6, slice(7, 10)
_PP, _PV, _VV, _ID, _CLASS, _SEEN_AT, _HITS, _MISSES = range(10, 18)
_COLUMNS = 18


class BoxTracker:
    def __init__(self) -> None:
        self._next_id = 0
        self.reset()

    def reset(self) -> None:
        self._table, self._time = np.empty((0, _COLUMNS)), -np.inf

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
        table = self._table
        # A track that was seen in the last frame gets its chance, however slow the sensor.
        alive = (time - table[:, _SEEN_AT] <= settings.coast_time) | (
            (table[:, _MISSES] == 0) & (time - self._time < 2)
        )
        table = table[alive & (table[:, _MISSES] < _MOST_MISSES)]
        if len(table):
            _predict(table, time - self._time)

        seen = np.zeros((len(boxes), _COLUMNS))
        seen[:, :7], seen[:, _CLASS], seen[:, _SEEN_AT] = boxes.clip(-1e9, 1e9), classes, time
        seen[:, _PP], seen[:, _VV], seen[:, _HITS] = _NOISE**2, _FIRST_SPEED**2, 1
        pairs = _Pairs(table, seen, scales, viewpoint)
        chosen = pairs.assign()
        old, new = pairs.old[chosen], pairs.new[chosen]
        seen[new] = _correct(table[old], seen[new], pairs.motion[chosen], pairs.doubt[chosen])

        # While two objects are one cluster, its box fits neither: both go on as predicted.
        hidden, hosts = pairs.merges(chosen)
        seen[pairs.new[hosts]] = table[pairs.old[hosts]]
        seen[:, _SEEN_AT] = table[hidden, _SEEN_AT] = time

        born = np.flatnonzero(seen[:, _HITS] == 1)
        seen[born, _ID] = (self._next_id + np.arange(len(born))) % 2**31
        self._next_id += len(born)
        table[:, _MISSES] += 1
        self._table = np.concatenate([seen, np.delete(table, old, axis=0)[: settings.max_tracks]])
        self._time = time
        return seen[:, _ID], seen[:, _VELOCITY]


def _predict(table: HostArray, dt: float) -> None:
    q = _ACCELERATION**2
    table[:, _POSITION] += dt * table[:, _VELOCITY]
    carry = np.array([[1, 0, 0], [2 * dt, 1, 0], [dt * dt, dt, 1]])
    table[:, _PP : _VV + 1] = table[:, _PP : _VV + 1] @ carry + (q * dt**4 / 4, q * dt**3 / 2, q * dt**2)


class _Pairs:
    """The pairs of a track (`old`) and a box (`new`) that are near enough to be one object."""

    def __init__(
        self, table: HostArray, seen: HostArray, scales: HostArray, viewpoint: HostArray | None
    ) -> None:
        gates = _GATE + 3 * np.sqrt(table[:, _PP])
        reach = (gates + 3)[:, None] * scales  # 3 m: half a vehicle may appear at once
        self._shape = reach.shape
        self.old, self.new = np.nonzero(cdist(table[:, :2], seen[:, :2], "sqeuclidean") < reach * reach)
        self._tracks, self._boxes, self._scales = table[self.old], seen[self.new], scales[self.new]
        self.motion, resized, doubt = _motion(self._tracks, self._boxes, viewpoint)
        self.resized, self.doubt = resized / self._scales, doubt / self._scales
        self._distance = np.hypot(self.motion[:, 0], self.motion[:, 1]) / self._scales
        self._within_gate = self._distance < gates[self.old]

    def assign(self) -> HostArray:
        """The numbers of the best pairs that share no track and no box."""
        tracks = self._tracks
        cost = self._distance + 0.5 * self.resized + 0.3 * (tracks[:, _CLASS] != self._boxes[:, _CLASS])
        # An established track that was just seen wins over stray fragments.
        worth = (1 + np.minimum(tracks[:, _HITS], 10) / 10) / (1 + 0.1 * tracks[:, _MISSES])
        losses = np.zeros(self._shape)
        losses[self.old, self.new] = self._within_gate * worth / (-0.5 - cost)
        rows, columns = linear_sum_assignment(losses)
        box_of_track = np.full(len(losses), -1)
        box_of_track[rows] = columns
        return np.flatnonzero((box_of_track[self.old] == self.new) & self._within_gate)

    def merges(self, chosen: HostArray) -> tuple[HostArray, HostArray]:
        """The tracks that vanished into the grown box of one that moves otherwise, and its pairs."""
        tracks, matched, pair_of_box = (
            self._tracks,
            np.zeros(self._shape[0], bool),
            np.full(self._shape[1], -1),
        )
        matched[self.old[chosen]], pair_of_box[self.new[chosen]] = True, chosen
        established = (tracks[:, _HITS] >= 5) & (tracks[:, _MISSES] < _LONGEST_MERGE)
        inside = np.flatnonzero(
            established & ~matched[self.old] & (self._distance < 0.3) & (pair_of_box[self.new] >= 0)
        )
        hosts = pair_of_box[self.new[inside]]
        apart = (
            np.abs(tracks[inside, _VELOCITY] - tracks[hosts, _VELOCITY]).sum(axis=1)
            > 0.7 * self._scales[inside]
        )
        merged = apart & established[hosts] & (self.resized[hosts] > 0.05)
        return self.old[inside[merged]], hosts[merged]


def _motion(tracks: HostArray, boxes: HostArray, viewpoint: HostArray | None) -> tuple[HostArray, ...]:
    """The motion beyond the prediction, the summed changes of size, and the doubt that they cast."""
    axis, sizes = np.exp(1j * boxes[:, _YAW]), boxes[:, _SIZE]
    shift = _turned(boxes[:, _POSITION] - tracks[:, _POSITION], axis.conj())
    turn, before = tracks[:, _YAW] - boxes[:, _YAW], tracks[:, _SIZE].copy()
    before[:, :2] = (
        before[:, :2] * np.abs(np.cos(turn))[:, None] + before[:, 1::-1] * np.abs(np.sin(turn))[:, None]
    )
    growth = (sizes - before) / 2
    doubt = slack = np.maximum(np.abs(growth) - _JITTER, 0)
    motion = shift - np.minimum(np.maximum(shift, -slack), slack)
    if viewpoint is not None:
        towards = _turned(viewpoint - boxes[:, _POSITION], axis.conj())
        of_near_side = shift + np.sign(towards) * growth
        expected = np.abs(of_near_side) < 0.1 + 2 * np.sqrt(tracks[:, _PP, None])
        surface = (2 * np.abs(towards) > sizes) & (sizes[:, [1, 0, 0]] > (_BROAD, _BROAD, np.inf)) & expected
        motion, doubt = np.where(surface, of_near_side, motion), np.where(surface, 0, slack)
    return _turned(motion, axis), slack.sum(axis=1), doubt.sum(axis=1)


def _turned(vectors: HostArray, by: HostArray) -> HostArray:
    """About z, in place, by complex numbers of length 1."""
    vectors[:, :2].view(complex)[:, 0] *= by
    return vectors


def _correct(tracks: HostArray, seen: HostArray, motion: HostArray, doubt: HostArray) -> HostArray:
    """`seen`, with the identity and the updated filter of `tracks`."""
    pp, pv, vv = tracks[:, _PP], tracks[:, _PV], tracks[:, _VV]
    # What comes out from behind something shows only a part of itself at first.
    variance = pp + (_NOISE + doubt + 0.15 * tracks[:, _MISSES]) ** 2
    position_gain, velocity_gain = pp / variance, pv / variance
    seen[:, _POSITION] -= (1 - position_gain)[:, None] * motion
    seen[:, _VELOCITY] = tracks[:, _VELOCITY] + velocity_gain[:, None] * motion
    seen[:, _PP], seen[:, _PV], seen[:, _VV] = (
        pp - position_gain * pp,
        pv - position_gain * pv,
        vv - velocity_gain * pv,
    )
    seen[:, _ID], seen[:, _HITS] = tracks[:, _ID], tracks[:, _HITS] + 1
    return seen
