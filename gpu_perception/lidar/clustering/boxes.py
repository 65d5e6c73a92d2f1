"""Fits a yaw-oriented box to each cluster on the CPU: the counterpart of boxes.cuh.

A lidar sees one or two sides of a car, so its points hug the edges of the true box, while the box of least
area lies along the diagonal of that L. The yaw is the one at which a sample of the points lies closest to
the edges (the closeness criterion of Zhang et al., 2017), found in a coarse search and then a fine one.
"""

import numpy as np

from ...gpu.arrays import HostArray

ANGLES = 512  # in a quarter turn
TRIED = 32  # in each search
SAMPLES = 64  # expected, of a larger cluster
SOFTNESS_MM = 40  # a point this far from an edge scores half
CONSTANTS = {"ANGLES": ANGLES, "TRIED": TRIED, "SAMPLES": SAMPLES, "SOFTNESS_MM": SOFTNESS_MM}

YAWS = np.arange(ANGLES) * (np.pi / 2 / ANGLES)
DIRECTIONS = np.column_stack([np.cos(YAWS), np.sin(YAWS)]).astype(np.float32)

_BATCH = 32  # clusters that are searched at once; more would not stay in the cache


def centroids_and_boxes(
    xyz: HostArray, indices: HostArray, sizes: HostArray, shift: HostArray, drops: HostArray
) -> tuple[HostArray, HostArray]:
    """The points come grouped by cluster, with rising `indices` in each. Boxes reach down by `drops`."""
    starts = np.cumsum(sizes) - sizes
    origins = xyz[:, starts].astype(np.float64) + shift[:, None]
    x, y, z = offsets = xyz - xyz[:, starts].repeat(sizes, axis=1)
    centroids = origins + np.add.reduceat(offsets, starts, axis=1, dtype=np.float64) / sizes

    sampled = scramble(indices).astype(np.int64) * sizes.repeat(sizes) >> 32 < SAMPLES
    counts = np.add.reduceat(sampled, starts, dtype=np.intp)
    usable = (counts > 1) & (counts <= 2 * SAMPLES)
    sampled &= usable.repeat(sizes)
    angles = np.zeros(len(sizes), int)
    angles[usable] = _search(x[sampled], y[sampled], counts[usable])

    cos, sin = DIRECTIONS[angles].T
    turned = np.stack([*_turn(x, y, cos.repeat(sizes), sin.repeat(sizes)), z])
    low, high = np.minimum.reduceat(turned, starts, axis=1), np.maximum.reduceat(turned, starts, axis=1)
    low[2] -= drops
    (along, across, height), middle = high - low, low + (high - low) / 2
    centres = origins + np.stack([*_turn(middle[0], middle[1], cos, -sin), middle[2]])
    yaws = YAWS[angles] - np.pi / 2 * (across > along)
    boxes = np.column_stack([*centres, np.maximum(along, across), np.minimum(along, across), height, yaws])
    return centroids.T.astype(np.float32, order="C"), boxes.astype(np.float32)


def scramble(indices: HostArray) -> HostArray:
    """As in common.cuh."""
    mixed = indices.astype(np.uint32) * np.uint32(0x9E3779B1)
    return mixed ^ mixed >> 15


def _turn(x: HostArray, y: HostArray, cos: HostArray, sin: HostArray) -> tuple[HostArray, HostArray]:
    return x * cos + y * sin, y * cos - x * sin


def _search(x: HostArray, y: HostArray, counts: HostArray) -> HostArray:
    """Clusters with about as many samples are searched together, each filled up with its last one."""
    best, starts, order = np.zeros(len(counts), int), np.cumsum(counts) - counts, np.argsort(counts)
    for first in range(0, len(counts), _BATCH):
        batch = order[first : first + _BATCH]
        places = np.arange(counts[batch].max())[:, None]
        samples, real = starts[batch] + np.minimum(places, counts[batch] - 1), places < counts[batch]
        for steps in np.arange(TRIED) * (ANGLES // TRIED), np.arange(TRIED) - TRIED // 2:
            best[batch] = _best_of((best[batch, None] + steps) % ANGLES, x[samples], y[samples], real)
    return best


def _best_of(angles: HostArray, x: HostArray, y: HostArray, real: HostArray) -> HostArray:
    """For each cluster's column of samples, the best of its row of `angles`; the lowest wins a tie."""
    sides = _turn(x[..., None], y[..., None], *(part[angles] for part in DIRECTIONS.T))
    to_edge = np.minimum(*(np.minimum(side - side.min(axis=0), side.max(axis=0) - side) for side in sides))
    # Whole numbers, so that the order of the sum does not matter.
    softened = to_edge * np.float32(1000 / SOFTNESS_MM) + np.float32(1)
    closeness = (np.float32(4096) / softened).astype(np.int32)
    closeness[~real] = 0
    ranks = closeness.sum(axis=0, dtype=np.int32) * ANGLES + (ANGLES - 1 - angles)
    return ANGLES - 1 - ranks.max(axis=1) % ANGLES
