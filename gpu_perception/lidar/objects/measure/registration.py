"""Registers two samples of each object by a level shift: the counterpart of registration.cuh.

This is ICP with Geman and McClure's robust loss. Both samples look for neighbours in the other, so that a
part that has come into view and one that has left it pull alike.
"""

import numpy as np

from ....gpu.arrays import HostArray
from . import constants as c

_BATCHES = 16, 32, 64, c.SAMPLES  # objects with at most so many points are worked on together
_MOST_AT_ONCE = 256


def register(now: HostArray, then: HostArray, guesses: HostArray, softness: HostArray) -> HostArray:
    """From (3, m, SAMPLES) points and (m, 2) shifts to rows of x, y, the misfit, and that at rest.

    A neighbour that is `softness` away is half a misfit.
    """
    results = np.zeros((4, len(guesses)), np.float32)
    counts = np.maximum(*(np.isfinite(points[0]).sum(axis=1) for points in (now, then)))
    batches = np.searchsorted(_BATCHES, counts)
    for batch, size in enumerate(_BATCHES):
        members = np.flatnonzero(batches == batch)
        for start in range(0, len(members), _MOST_AT_ONCE):
            some = members[start : start + _MOST_AT_ONCE]
            results[:, some] = _Pairing(now[:, some], then[:, some], softness[some], size).register(
                guesses[some]
            )
    return results


class _Pairing:
    def __init__(self, now: HostArray, then: HostArray, softness: HostArray, size: int) -> None:
        self._squared_softness = softness[:, None] ** 2
        centre = np.nanmin(now, axis=2, keepdims=True)  # float32 needs small numbers for the products below
        ours, theirs = _Sample(now - centre, size), _Sample(then - centre, size)
        self._ways = (ours, theirs, 1), (theirs, ours, -1)
        self._queries = np.maximum(ours.asks.sum(axis=1) + theirs.asks.sum(axis=1), 1)

    def register(self, guesses: HostArray) -> HostArray:
        (at_rest, other_step), (misfit, step) = self._fit(np.zeros_like(guesses)), self._fit(guesses)
        better = (at_rest < np.float32(c.CLEARLY_BETTER) * misfit)[:, None]
        shift, step = np.where(better, np.float32(0), guesses), np.where(better, other_step, step)
        for _ in range(c.ITERATIONS):
            shift = shift + np.float32(c.OVERSHOOT) * step
            misfit, step = self._fit(shift)
        return np.stack([*(shift + step).T, misfit, at_rest])

    def _fit(self, shift: HostArray) -> tuple[HostArray, HostArray]:
        """The misfit if the object has moved by `shift`, and the step towards a better one."""
        fit, pull = np.zeros(len(shift), np.float32), np.zeros_like(shift)
        weight = fit + np.float32(1e-12)
        for asking, answering, sign in self._ways:
            queries = asking.queries.copy()
            queries[..., :2] -= sign * shift[:, None]
            offsets = queries[..., :3] - answering.nearest_to(queries)
            fits = asking.asks / (1 + np.einsum("mqi,mqi->mq", offsets, offsets) / self._squared_softness)
            weights = fits * fits
            fit, weight = fit + fits.sum(axis=1), weight + weights.sum(axis=1)
            pull = pull + sign * (weights[:, None] @ offsets)[:, 0, :2]
        return 1 - fit / self._queries, pull / weight[:, None]


class _Sample:
    """The filled places first. Empty ones repeat the first point."""

    def __init__(self, xyz: HostArray, size: int) -> None:
        filled = np.isfinite(xyz[0])
        order = np.argsort(~filled, axis=1, kind="stable")[:, :size]
        filled = np.take_along_axis(filled, order, axis=1)
        points = xyz.transpose(1, 2, 0)[np.arange(len(order))[:, None], np.where(filled, order, order[:, :1])]
        self.asks = filled[:, : c.QUERIES].astype(np.float32)
        self.queries = np.dstack([points[:, : c.QUERIES], np.ones_like(self.asks)])
        self._points, self._starts = points.reshape(-1, 3), size * np.arange(len(points))[:, None]
        # |q - p|² - |q|² = (q, 1) · (-2p, |p|²)
        self._factors = np.dstack([-2 * points, (points * points).sum(axis=2)]).transpose(0, 2, 1).copy()

    def nearest_to(self, queries: HostArray) -> HostArray:
        return self._points.take((queries @ self._factors).argmin(axis=2) + self._starts, axis=0)
