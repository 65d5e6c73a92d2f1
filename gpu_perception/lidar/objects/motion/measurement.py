"""Measures how each object has moved: the counterpart of measurement.cuh.

A box's centre jumps as the view changes, so motion comes from the points, as in Dynablox and M-detector.

1. Each scan becomes an image of how far space was seen to be free. A few earlier ones are kept as keyframes,
   each with a sample of every object's points. All lie along the fixed frame's axes, around their sensor.
2. There is evidence of motion if an object's points lie where a keyframe saw through, or its points in a
   keyframe lie where this scan does. A wall that slides along itself gives neither.
3. Only then is its velocity measured: the level shift that registers its points on a keyframe's.
"""

from typing import NamedTuple

import numpy as np

from ....frames.cloud import squared_length
from ....gpu.arrays import HostArray, to_host
from . import constants as c
from .free_space import FreeSpace
from .keyframes import Keyframe
from .observation import Observation
from .registration import register
from .samples import FilledPlaces, draw_samples


class Subjects(NamedTuple):
    """The tracked objects, which are the first clusters."""

    ids: HostArray
    lengths: HostArray
    """float32, as the next two."""
    lags: HostArray
    """Each is registered on the oldest keyframe within this time that has it, or else on the newest."""
    guesses: HostArray
    """(m, 2, 2): two velocities to start the registration from."""
    moving: HostArray
    """These are registered even without evidence."""


class Measurements(NamedTuple):
    """For each subject. `lag` is 0 for one that was not registered."""

    evidence: HostArray
    """The greatest share of its points that free space shows to have moved; 0 if that is too small."""
    lag: HostArray
    """The age of the keyframe that it was registered on."""
    fresh_evidence: HostArray
    """That from this keyframe alone."""
    vx: HostArray
    vy: HostArray
    misfit: HostArray
    """From 0 to 1, at that velocity."""
    misfit_at_rest: HostArray
    contradiction: HostArray
    """The share of its points that, moved back, lie where that keyframe saw through.

    If the shift is longer than the object, also the share that lie where that keyframe had a surface already.
    """


def measure(seen: Observation, subjects: Subjects) -> tuple[Keyframe, Measurements]:
    assert seen.clusters.sweep
    xyz = seen.to_fixed.rotate(to_host(seen.clusters.sweep.xyz).clip(-c.FARTHEST, c.FARTHEST))
    samples = draw_samples(xyz, to_host(seen.clusters.labels), subjects.lengths, seen.keyframes.seed)
    sensors = seen.clusters.sweep.sensors
    free = FreeSpace.of(xyz, sensors and sensors.turned(seen.to_fixed), seen.lacks_ground)
    now = Keyframe(seen.moment.time, seen.origin, len(subjects.ids), subjects.ids, free, samples)
    views = [_EarlierView(now, then) for then in seen.earlier]

    table = np.zeros((len(Measurements._fields), len(subjects.ids)), np.float32)
    found, references = Measurements(*table), np.full(len(subjects.ids), -1)
    points, then = FilledPlaces(samples), samples.copy()
    is_compact = subjects.lengths < np.float32(c.COMPACT) * points.nearest_ranges()
    for number, view in enumerate(views):
        evidence = view.evidence(points, is_compact)
        np.maximum(found.evidence, evidence, out=found.evidence)
        suits = view.has_it & (points.counts > 0) & ((references < 0) | (view.lag <= subjects.lags))
        references[suits], found.lag[suits], then[:, suits] = number, view.lag, view.samples[:, suits]
        found.fresh_evidence[suits] = evidence[suits]

    idle = (found.evidence == 0) & ~subjects.moving
    references[idle], found.lag[idle] = -1, 0
    softness = np.maximum(np.float32(c.SOFTNESS), np.float32(c.SOFTNESS_PER_LENGTH) * subjects.lengths)
    chosen = np.flatnonzero(references >= 0)
    lags, shifts = found.lag[chosen], np.zeros((3, len(references)), np.float32)
    x, y, *misfits = register(
        samples[:, chosen],
        then[:, chosen],
        subjects.guesses[chosen] * lags[:, None, None],
        softness[chosen],
    )
    shifts[:2, chosen], found.vx[chosen], found.vy[chosen] = (x, y), x / lags, y / lags
    found.misfit[chosen], found.misfit_at_rest[chosen] = misfits
    for number in np.unique(references[chosen]):
        some = references == number
        found.contradiction[some] = views[number].contradiction(
            samples[:, some], shifts[:, some], subjects.lengths[some]
        )
    return now, Measurements(*table.astype(float))


class _EarlierView:
    """A keyframe, with its samples in the order of this frame's objects and around this frame's sensor."""

    def __init__(self, now: Keyframe, then: Keyframe) -> None:
        self._now, self._then, self.lag = now, then, np.float32(now.time - then.time)
        self._travel = np.array(then.travel_to(now.origin), np.float32)[:, None]
        _, ours, theirs = np.intersect1d(now.ids, then.ids, assume_unique=True, return_indices=True)
        self.samples = np.full_like(now.samples, np.nan)
        self.samples[:, ours] = then.samples[:, theirs] - self._travel[:, None]
        self._points = FilledPlaces(self.samples)
        self.has_it = self._points.counts > 0

    def evidence(self, points: FilledPlaces, is_compact: HostArray) -> HostArray:
        _, appeared, out_of_void = self._then.free.look_at(points.xyz + self._travel)
        _, vanished, into_void = self._now.free.look_at(self._points.xyz)
        weak = np.minimum(points.share(appeared | out_of_void), self._points.share(vanished | into_void))
        return np.maximum(np.maximum(points.share(appeared), self._points.share(vanished)), weak * is_compact)

    def contradiction(self, samples: HostArray, shifts: HostArray, lengths: HostArray) -> HostArray:
        here, back = FilledPlaces(samples), FilledPlaces(samples - shifts[:, :, None])
        jumped = np.sqrt(squared_length(shifts)) > lengths + np.float32(c.MARGIN)
        was_here, _, _ = self._then.free.look_at(here.xyz + self._travel)
        _, seen_through, _ = self._then.free.look_at(back.xyz + self._travel)
        return np.maximum(back.share(seen_through), here.share(was_here) * jumped)
