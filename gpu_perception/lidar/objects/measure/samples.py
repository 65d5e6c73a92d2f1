"""A sample of each object's points: the counterpart of samples.cuh."""

import numpy as np

from ....gpu.arrays import HostArray
from ...clustering.boxes import scramble
from . import constants as c


def draw_samples(xyz: HostArray, cluster_of: HostArray, lengths: HostArray, seed: int) -> HostArray:
    """Each voxel draws a lot, which names a place. The highest lot wins it, with the voxel's last point."""
    members = np.flatnonzero((cluster_of >= 0) & (cluster_of < len(lengths)) & np.isfinite(xyz[0]))
    owners = cluster_of[members]
    scales = c.VOXELS / np.maximum(lengths, np.float32(c.SHORTEST))
    offset = np.float32((seed >> 16) / 2**16)
    lots = np.full(len(members), seed, np.uint32)
    for voxels in np.floor(xyz.take(members, axis=1) * scales[owners] + offset).astype(np.int32):
        lots = scramble(lots + voxels.view(np.uint32))
    winners = np.zeros(len(lengths) * c.SAMPLES, np.uint64)
    keys = lots.astype(np.uint64) << np.uint64(32) | (members + 1).astype(np.uint64)
    np.maximum.at(winners, owners * c.SAMPLES + (lots % c.SAMPLES).view(np.int32), keys)
    samples, filled = np.full((3, len(winners)), np.nan, np.float32), np.flatnonzero(winners)
    samples[:, filled] = xyz.take(winners[filled].astype(np.uint32) - 1, axis=1)
    return samples.reshape(3, -1, c.SAMPLES)


class FilledPlaces:
    """The points of some samples."""

    def __init__(self, samples: HostArray) -> None:
        filled = np.flatnonzero(np.isfinite(samples[0]))
        self._owners = filled // c.SAMPLES
        self.xyz = samples.reshape(3, -1).take(filled, axis=1)
        self.counts = np.bincount(self._owners, minlength=samples.shape[1])

    def share(self, marked: HostArray) -> HostArray:
        """Of each object's points; 0 if they are too few to mean anything."""
        counts = np.bincount(self._owners[marked], minlength=len(self.counts))
        shares = counts.astype(np.float32) / np.maximum(self.counts, 1).astype(np.float32)
        return shares * (counts >= c.FEWEST_POINTS)

    def outlines(self, axes: HostArray, marked: HostArray, fewest: int) -> HostArray:
        """As `Measurements.outlines`, of the marked points of each object that has so many."""
        marked = marked & (np.bincount(self._owners[marked], minlength=len(axes)) >= fewest)[self._owners]
        owners, (x, y, _) = self._owners[marked], self.xyz[:, marked]
        cos, sin = axes.real[owners], axes.imag[owners]
        ends = np.repeat(np.array([[np.inf], [np.inf], [-np.inf], [-np.inf]], np.float32), len(axes), axis=1)
        for side, places in enumerate([x * cos + y * sin, y * cos - x * sin]):
            np.minimum.at(ends[side], owners, places)
            np.maximum.at(ends[2 + side], owners, places)
        return ends
