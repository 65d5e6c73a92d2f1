"""How tracked people move in 3D. Each joint's recent places give a velocity; their median is the body's."""

from collections import deque
from typing import NamedTuple

import numpy as np

from ...frames import Transform
from ...gpu.arrays import HostArray
from ...tracking import model
from ...tracking.types import Tracks

_WINDOW = 0.7  # seconds; about a step, so that swinging limbs cancel
_SHORTEST = 0.2  # seconds for which a joint must have been seen
_MOST_FRAMES = 64
_SLOWEST = 0.3  # metres a second; anything slower is swaying
_SIGNIFICANT = 3  # standard deviations
_LEAST_NOISE = 0.01  # metres


class _Person(NamedTuple):
    first_seen: float
    frames: deque[tuple[float, HostArray]]


class BodyMotion:
    def __init__(self) -> None:
        self._people: dict[int, _Person] = {}
        self._time = -np.inf

    def step(
        self, ids: HostArray, joints: HostArray, time: float, to_fixed: Transform | None, coast_time: float
    ) -> Tracks:
        """`joints` is (m, k, 3), NaN where unseen.

        Velocities are along the joints' axes, and over ground with `to_fixed`.
        """
        kept = self._people.items() if time >= self._time else ()
        self._people = {one: own for one, own in kept if time - own.frames[-1][0] <= max(coast_time, _WINDOW)}
        self._time, count = time, len(ids)
        velocities, stddevs, ages = np.zeros((count, 3)), np.full(count, model.FIRST_SPEED), np.zeros(count)
        for i in np.flatnonzero(ids >= 0):
            person = self._people.setdefault(int(ids[i]), _Person(time, deque(maxlen=_MOST_FRAMES)))
            person.frames.append((time, to_fixed.apply(joints[i]) if to_fixed else joints[i]))
            recent = [(at - time, places) for at, places in person.frames if time - at <= _WINDOW]
            velocities[i], stddevs[i] = _fit(*map(np.array, zip(*recent, strict=True)))
            ages[i] = time - person.first_seen

        velocities = velocities @ to_fixed.rotation if to_fixed else velocities
        moving = np.linalg.norm(velocities, axis=1) > np.maximum(_SLOWEST, _SIGNIFICANT * stddevs)
        velocities = np.where(moving[:, None], velocities, 0)
        headings = np.arctan2(velocities[:, 1], velocities[:, 0])
        return Tracks(ids, np.float32(velocities), moving, *np.array([ages, stddevs, headings], np.float32))


def _fit(times: HostArray, places: HostArray) -> tuple[HostArray, float]:
    """By least squares, from (n,) and (n, k, 3): the velocity, and its standard deviation."""
    seen = np.isfinite(places[..., 0])
    spans = np.where(seen, times[:, None], -np.inf).max(axis=0) - np.where(seen, times[:, None], np.inf).min(
        axis=0
    )
    usable = (seen.sum(axis=0) >= 3) & (spans >= _SHORTEST - 1e-3)
    if not usable.any():
        return np.zeros(3), model.FIRST_SPEED
    places, counts = places[:, usable], seen[:, usable].sum(axis=0)
    times = np.where(seen[:, usable], times[:, None], np.nan)
    times, places = (
        np.nan_to_num(one - np.nansum(one, axis=0) / counts[:, None]) for one in (times[..., None], places)
    )
    spreads = (times**2).sum(axis=0)
    slopes = (times * places).sum(axis=0) / spreads
    variances = ((places - times * slopes) ** 2).sum(axis=0).max(axis=1) / (counts - 2)
    stddevs = np.sqrt(np.maximum(variances, _LEAST_NOISE**2) / spreads[:, 0])
    return np.median(slopes, axis=0), float(np.median(stddevs))
