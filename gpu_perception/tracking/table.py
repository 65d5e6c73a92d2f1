"""The tracks, as records in one array. Places and directions on the level are complex numbers, x + iy.

A track has one Kalman filter, of its velocity and acceleration. Whatever is measured of its motion is a shift
over some time, whether a box or its points show it.
"""

from typing import Any, Protocol

import numpy as np

from ..gpu.arrays import HostArray
from . import model
from .ids import IdCounter
from .types import Moment, TrackSettings

BOX = [  # as the struct Box in pairs.cuh
    ("place", complex),
    ("z", float),
    ("length", float),
    ("width", float),
    ("height", float),
    ("axis", complex),
    ("label", float),
    ("scale", float),  # the box's units in a metre
    # How far off a predicted track may be, and what it costs. Before, both are factors, usually 1.
    ("gate", float),
    ("cost", float),
]
_TRACK = [
    *BOX,
    *((name, complex) for name in ("velocity", "acceleration")),
    *((name, float) for name in ("vv", "va", "aa")),  # their covariance, which is the same on both axes
    *((name, float) for name in ("id", "born_at", "seen_at", "hits", "misses")),
]
BOX_COLUMNS = np.dtype(BOX).itemsize // 8

PAIR = np.dtype([("track", np.int64), ("surprise", complex), ("resized", float)])
"""For each box: its track or −1, how far it is from the prediction, and how much of its size has changed."""


class Pairing(Protocol):
    def pair(self, tracks: HostArray, boxes: HostArray) -> HostArray:
        """From two tables of `BOX_COLUMNS` to a PAIR for each box."""


def as_records(table: HostArray, fields: Any = BOX) -> HostArray:
    """A view. Whole rows are much quicker to copy as plain numbers."""
    return table.view(fields)[:, 0]


class TrackTable:
    def __init__(self, pairing: Pairing, further_fields: Any = ()) -> None:
        """Those are float or complex, and start at 0."""
        self._pairing, self._dtype = pairing, np.dtype([*_TRACK, *further_fields])
        self._newborn = np.zeros((1, self._dtype.itemsize // 8))
        newborn = as_records(self._newborn, self._dtype)
        newborn["vv"], newborn["aa"] = model.FIRST_SPEED**2, model.ACCELERATION**2
        self.reset()

    def reset(self) -> None:
        self.rows = self._newborn[:0]
        """The tracks as plain numbers."""

    @property
    def tracks(self) -> HostArray:
        """Those of the last frame's boxes, and then the unseen ones."""
        return as_records(self.rows, self._dtype)

    def step(
        self, boxes: HostArray, moment: Moment, settings: TrackSettings, counter: IdCounter
    ) -> tuple[HostArray, HostArray]:
        """Returns the boxes' tracks, which the caller may change, and the seconds since each was seen."""
        table = self.rows.compress(self._are_alive(moment, settings.coast_time), axis=0)
        pairs = self._pairing.pair(self._predicted(table, moment.time), boxes)
        is_unseen = np.ones(len(table) + 1, bool)
        is_unseen[pairs["track"]] = False
        rows = np.concatenate([pairs["track"], np.flatnonzero(is_unseen[:-1])[: settings.max_tracks]])
        self.rows = np.concatenate([table, self._newborn]).take(rows, axis=0)
        self.rows[: len(boxes), :BOX_COLUMNS] = boxes
        seen, unseen = np.split(self.tracks, [len(boxes)])
        unseen["misses"] += 1

        born = np.flatnonzero(pairs["track"] < 0)
        seen["id"][born] = (counter.next + np.arange(len(born))) % 2**31
        seen["born_at"][born] = seen["seen_at"][born] = moment.time
        counter.advance(len(born))

        gaps = moment.time - seen["seen_at"]
        shifts = seen["velocity"] * gaps + pairs["surprise"]
        _advance(seen, gaps)
        fuse(seen, shifts, gaps, model.BOX_NOISE * (1 + seen["misses"]) + pairs["resized"])
        seen["seen_at"], seen["misses"] = moment.time, 0
        seen["hits"] += 1
        return seen, gaps

    def _are_alive(self, moment: Moment, coast_time: float) -> HostArray:
        tracks = self.tracks
        is_recent = tracks["seen_at"] >= moment.time - coast_time
        if moment.elapsed < model.SLOWEST_FRAME:
            is_recent |= tracks["misses"] == 0
        # One that was hardly seen is mostly clutter, and would soon reach for everything around it.
        return is_recent & (tracks["misses"] <= np.minimum(2 * tracks["hits"], model.MOST_MISSES))

    def _predicted(self, table: HostArray, time: float) -> HostArray:
        tracks, boxes = as_records(table, self._dtype), table[:, :BOX_COLUMNS].copy()
        predicted, gaps = as_records(boxes), time - tracks["seen_at"]
        predicted["place"] += gaps * tracks["velocity"]
        spread = gaps * np.sqrt(tracks["vv"] + gaps * (model.ACCELERATION**2 + gaps * tracks["aa"] / 4))
        predicted["gate"] = np.minimum(model.GATE + 3 * spread * tracks["gate"], model.WIDEST_GATE)
        trust = model.TRUST + np.minimum(tracks["hits"], model.TRUST)
        predicted["cost"] *= (model.TRUST + tracks["misses"]) / trust
        return boxes


def _advance(tracks: HostArray, gaps: HostArray) -> None:
    """An acceleration fades within about a second, unless it is measured again."""
    kept, va, aa = np.exp(-gaps / 2), tracks["va"], tracks["aa"]
    jerk = model.JERK**2 * gaps
    change = gaps * tracks["acceleration"]
    # Brakes bring a thing to rest, and do not send it back.
    goes_on = ((tracks["velocity"] + change) * tracks["velocity"].conj()).real >= 0
    tracks["velocity"] = (tracks["velocity"] + change) * goes_on
    tracks["acceleration"] *= kept * goes_on
    tracks["vv"] += gaps * (2 * va + model.ACCELERATION**2 + gaps * (aa + jerk / 3))
    tracks["va"] = kept * (va + gaps * aa) + gaps * jerk / 2
    tracks["aa"] = kept * kept * aa + jerk


def fuse(tracks: HostArray, shifts: HostArray, lags: HostArray, noise: HostArray) -> None:
    """Each track has shifted so far in its last `lags` seconds. A lag of 0 says nothing."""
    half_square = lags * lags / 2
    with_velocity = tracks["vv"] * lags - tracks["va"] * half_square
    with_acceleration = tracks["va"] * lags - tracks["aa"] * half_square
    surprise = shifts - (tracks["velocity"] * lags - tracks["acceleration"] * half_square)
    variance = with_velocity * lags - with_acceleration * half_square + noise * noise
    # What is over three standard deviations off is more likely a wrong measurement than a jolt.
    variance = np.maximum(variance, (np.abs(surprise) / (3 * tracks["scale"])) ** 2)
    velocity_gain, acceleration_gain = with_velocity / variance, with_acceleration / variance
    tracks["velocity"] += velocity_gain * surprise
    tracks["acceleration"] += acceleration_gain * surprise
    tracks["vv"] -= velocity_gain * with_velocity
    tracks["va"] -= velocity_gain * with_acceleration
    tracks["aa"] -= acceleration_gain * with_acceleration
