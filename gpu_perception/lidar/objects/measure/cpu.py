"""Measuring on the CPU: the counterpart of measure.cuh."""

import numpy as np

from ....frames import Transform
from ....frames.cloud import squared_length
from ....gpu.arrays import HostArray, to_host
from ...clustering import Clusters
from . import constants as c
from .free_space import FreeSpace
from .keyframes import Keyframe, Keyframes
from .registration import register
from .samples import FilledPlaces, draw_samples
from .types import COLUMNS, Measurements


def measure(
    clusters: Clusters, subjects: HostArray, to_fixed: Transform, keyframes: Keyframes
) -> Measurements:
    assert clusters.sweep
    xyz, sensors = (
        to_fixed.rotate(to_host(clusters.sweep.xyz).clip(-c.FARTHEST, c.FARTHEST)),
        clusters.sweep.sensors,
    )
    samples = draw_samples(xyz, to_host(clusters.labels), subjects["length"], keyframes.seed)
    free = FreeSpace.of(xyz, sensors and sensors.turned(to_fixed))
    now = Keyframe(keyframes.time, keyframes.origin, len(subjects), subjects["id"], free, samples)
    views = [_EarlierView(now, then) for then in keyframes.earlier]
    keyframes.offer(now)

    table = np.zeros((COLUMNS, len(subjects)), np.float32)
    evidence, lags, unmoved, _, _, contradiction = table[:6]
    points, then, references = FilledPlaces(samples), samples.copy(), np.full(len(subjects), -1)
    is_compact = subjects["length"] < np.float32(c.COMPACT) * np.sqrt(
        np.fmin.reduce(samples[0] ** 2 + samples[1] ** 2, axis=1)
    )
    intrudes = np.zeros(points.xyz.shape[1], bool)
    for number, view in enumerate(views):
        moved, stayed, appeared = view.compare(points, is_compact)
        intrudes |= appeared
        np.maximum(evidence, moved, out=evidence)
        suits = view.has_it & (points.counts > 0) & ((references < 0) | (view.lag <= subjects["lag"]))
        references[suits], lags[suits], unmoved[suits] = number, view.lag, stayed[suits]
        then[:, suits] = view.samples[:, suits]

    chosen = np.flatnonzero((references >= 0) & ((evidence > 0) | (subjects["is_suspect"] > 0)))
    asked, lag = subjects[chosen], lags[chosen]
    guesses = (asked["velocity"] - asked["acceleration"] * (lag / 2)) * lag
    softness = np.maximum(
        np.float32(c.MARGIN), asked["length"] / (2 * c.VOXELS)
    )  # a lorry's sample is sparser
    fit = register(samples[:, chosen], then[:, chosen], guesses.view(np.float32).reshape(-1, 2), softness)
    table[np.ix_([6, 7, 4, 3], chosen)] = fit
    shifts = np.vstack([table[6:8], np.zeros_like(lags)])
    for number in np.unique(references[chosen]):
        some = chosen[references[chosen] == number]
        contradiction[some] = views[number].contradiction(samples[:, some], shifts[:, some])
    has_jumped = np.sqrt(squared_length(shifts)) > subjects["length"] + np.float32(c.MARGIN)
    np.maximum(contradiction, unmoved * has_jumped, out=contradiction)
    table[8:12] = points.outlines(subjects["axis"], np.ones_like(intrudes), 1)
    table[12:] = points.outlines(subjects["axis"], intrudes, c.INTRUDER_POINTS)
    return Measurements.of(table)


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

    def compare(self, points: FilledPlaces, is_compact: HostArray) -> tuple[HostArray, HostArray, HostArray]:
        """The shares of each object that have moved and that have not, and which points have appeared."""
        stayed, appeared, from_void = self._then.free.look_at(points.xyz + self._travel)
        _, vanished, into_void = self._now.free.look_at(self._points.xyz)
        clear = np.maximum(points.share(appeared), self._points.share(vanished))
        weak = np.minimum(points.share(appeared | from_void), self._points.share(vanished | into_void))
        return np.maximum(clear, weak * is_compact), points.share(stayed), appeared

    def contradiction(self, samples: HostArray, shifts: HostArray) -> HostArray:
        back = FilledPlaces(samples - shifts[:, :, None])
        return back.share(self._then.free.look_at(back.xyz + self._travel)[1])
