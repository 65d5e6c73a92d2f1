"""From connected components to the objects that are kept: the counterpart of selection.cuh."""

from typing import NamedTuple

import numpy as np

from ....gpu.arrays import HostArray
from ..types import ClusterSettings
from . import constants as c
from .fragments import Fragments, Z
from .joining import choose_hosts
from .parting import swallowed_movers
from .scaling import fewest_points
from .structure import are_structure, tiles_of


class Selection(NamedTuple):
    """Groups of points, of which those that are `kept` become clusters."""

    of_point: HostArray
    sizes: HostArray
    first_points: HostArray
    kept: HostArray
    oversized: int
    drops: HostArray
    """By how much each box reaches down."""
    parted: HostArray
    is_structure: HostArray


def make_whole(
    xyz: HostArray,
    heights: HostArray,
    components: HostArray,
    zones: HostArray,
    shadows: HostArray,
    settings: ClusterSettings,
) -> Selection:
    """The first fragments are the movers' and then the tiles. They are empty unless points are cut out."""
    first_component = len(zones) + c.TILES**2 * settings.cut_structure
    of_point = components + first_component
    count = of_point.max(initial=first_component - 1) + 1
    fragments, parted = Fragments.measure(xyz, heights, of_point, count), of_point.copy()
    if settings.cut_structure:
        points = np.flatnonzero(are_structure(fragments, shadows)[of_point])
        tiles = tiles_of(xyz.take(points, axis=1), settings.tolerance)
        parted[points[tiles >= 0]] = len(zones) + tiles[tiles >= 0]
    if len(zones):
        movers = swallowed_movers(xyz, fragments.lengths[of_point], zones)
        np.copyto(parted, movers, where=movers >= 0)
    if (parted != of_point).any():
        fragments, of_point = Fragments.measure(xyz, heights, parted, count), parted
    is_tile = (np.arange(count) >= len(zones)) & (np.arange(count) < first_component)
    if settings.join_gap:
        for _ in range(c.ROUNDS):
            guests, hosts = choose_hosts(fragments, zones, is_tile, shadows, settings)
            fragments.join(guests, hosts)
            renamed = np.arange(count)
            renamed[guests] = hosts
            of_point = renamed[of_point]

    too_small, too_large = _beyond_limits(fragments, settings)
    kept = ~(too_small | too_large | _is_ego(fragments, settings.ego_radius))
    clearances = fragments.clearances
    drops = clearances * (settings.extend_to_ground & (clearances > 0) & (clearances < c.LONGEST_DROP))
    is_mover = np.arange(count) < len(zones)
    return Selection(
        of_point,
        fragments.sizes,
        fragments.first_points,
        kept,
        int(too_large.sum()),
        drops,
        is_mover,
        is_tile,
    )


def _beyond_limits(fragments: Fragments, settings: ClusterSettings) -> tuple[HostArray, HostArray]:
    sizes, (fewest, most) = fragments.sizes, settings.size_limits
    extents = np.stack([fragments.lengths, fragments.heights])
    low, high = np.array(settings.extent_limits, np.float32)[:, :, None]
    x, y = fragments.centres
    needed = fewest_points(x, y, fewest, settings.growth_range) if settings.growth_range else fewest
    too_small = (sizes < needed) | (extents < low).any(axis=0)
    return too_small, (sizes > 0) & ((sizes > most) | (extents > high).any(axis=0))


def _is_ego(fragments: Fragments, radius: float) -> HostArray:
    within = np.maximum(fragments.high[:Z], -fragments.low[:Z]).max(axis=0) < np.float32(radius)
    floats = (fragments.clearances > c.EGO_HEIGHT) & (fragments.high[Z] < 0)
    return within & floats & (fragments.heights < c.MARGIN)
