"""Joins the fragments of one object: the counterpart of joining.cuh."""

import numpy as np
from scipy.spatial import cKDTree

from ....frames.sectors import sector_of
from ....gpu.arrays import HostArray
from . import constants as c
from .fragments import Fragments, Z
from .parting import zone_of

_STEPS = ((np.arange(c.SHADOW_STEPS) + 0.5) / c.SHADOW_STEPS).astype(np.float32)[:, None]


def nearest_obstacles(xyz: HostArray, heights: HostArray) -> HostArray:
    """The range in each sector. Beyond it lies shadow."""
    x, y = xyz[:2].compress(~(heights > c.SHADOW_HEIGHT), axis=1)
    nearest = np.full(c.SHADOW_SECTORS, np.inf, np.float32)
    np.minimum.at(nearest, sector_of(x, y, c.SHADOW_SECTORS), np.sqrt(x * x + y * y))
    # A coarse sensor leaves single sectors empty.
    return np.where(nearest < np.inf, nearest, np.maximum(np.roll(nearest, 1), np.roll(nearest, -1)))


def choose_hosts(
    fragments: Fragments, zones: HostArray, nearest: HostArray, join_gap: float
) -> tuple[HostArray, HostArray]:
    """The fragments that join another in this round, and those that they join."""
    lengths, heights, clearances = fragments.lengths, fragments.heights, fragments.clearances
    centres, floats = fragments.centres, clearances > c.FLOATING
    free = (fragments.sizes > 0) & (clearances + heights < c.VAN_HEIGHT) & (lengths <= c.VAN_DIAGONAL)
    free[: len(zones)] = False  # those were parted
    is_person = ~floats & (clearances + heights > c.PERSON_HEIGHT)
    is_person &= (lengths > c.PERSON_DEPTH) & (lengths < c.PERSON_LENGTH)
    guests, hosts = _near_pairs(
        centres, free & ~is_person, free & (lengths >= c.HOST_LENGTH) & (heights > c.HOST_HEIGHT)
    )

    rank = fragments.sizes << 32 | 2**32 - 1 - fragments.first_points
    movers = zone_of(centres[0], centres[1], fragments.low[Z], zones)
    allowed = (rank[hosts] > rank[guests]) & (movers[guests] == movers[hosts])
    guests, hosts = guests[allowed], hosts[allowed]

    gaps = _gaps_within_a_van(fragments, guests, hosts)
    widest = np.where(floats[guests] | floats[hosts], c.FLOATING_GAP, c.SHADOW_GAP).astype(np.float32)
    near = gaps < widest * np.float32(join_gap)
    guests, hosts, gaps = guests[near], hosts[near], gaps[near]
    belongs = (gaps < np.float32(join_gap)) | _in_shadow(centres[:, guests], centres[:, hosts], nearest)
    guests, hosts = guests[belongs], hosts[belongs]

    best_first = np.argsort(-rank[hosts])
    guests, first = np.unique(guests[best_first], return_index=True)
    hosts = hosts[best_first[first]]
    stays = np.isin(guests, hosts)  # or a row of parked cars could become one in a single round
    return guests[~stays], hosts[~stays]


def _near_pairs(centres: HostArray, is_guest: HostArray, is_host: HostArray) -> tuple[HostArray, HostArray]:
    """At least all that fit in a van."""
    guests, hosts = np.flatnonzero(is_guest), np.flatnonzero(is_host)
    trees = cKDTree(centres.T[guests]), cKDTree(centres.T[hosts])
    pairs = trees[0].sparse_distance_matrix(trees[1], c.VAN_DIAGONAL, output_type="ndarray")
    return guests[pairs["i"]], hosts[pairs["j"]]


def _gaps_within_a_van(fragments: Fragments, a: HostArray, b: HostArray) -> HostArray:
    """Between the outlines, from above; infinite if they do not fit in a van together."""
    low_a, low_b, high_a, high_b = (
        bound[:Z].take(which, axis=1) for bound in (fragments.low, fragments.high) for which in (a, b)
    )
    extents = np.maximum(high_a, high_b) - np.minimum(low_a, low_b)
    fits = ((extents <= c.VAN_LENGTH) & (np.roll(extents, c.AXES // 2, axis=0) <= c.VAN_WIDTH)).any(axis=0)
    return np.where(fits, np.maximum(low_a - high_b, low_b - high_a).max(axis=0), np.float32(np.inf))


def _in_shadow(start: HostArray, end: HostArray, nearest: HostArray) -> HostArray:
    """Whether no ray went through the line between each pair of places."""
    x, y = start[:, None] + _STEPS * (end - start)[:, None]
    reached = nearest[sector_of(x, y, c.SHADOW_SECTORS)]
    return (reached < np.sqrt(x * x + y * y) + np.float32(c.SHADOW_MARGIN)).all(axis=0)
