"""From connected components to the objects that are kept: the counterpart of selection.cuh."""

from typing import NamedTuple

import numpy as np

from ....gpu.arrays import HostArray
from ..types import ClusterSettings
from . import constants as c
from .fragments import Fragments, Z
from .joining import choose_hosts, nearest_obstacles
from .parting import swallowed_movers
from .scaling import fewest_points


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


def make_whole(
    xyz: HostArray, heights: HostArray, components: HostArray, zones: HostArray, settings: ClusterSettings
) -> Selection:
    """The first fragments are the movers', and are empty unless these were swallowed."""
    xyz, of_point = xyz.clip(-c.FARTHEST, c.FARTHEST), components + len(zones)
    count = of_point.max(initial=len(zones) - 1) + 1
    fragments = Fragments.measure(xyz, heights, of_point, count)
    if len(zones) and ((movers := swallowed_movers(xyz, fragments.lengths[of_point], zones)) >= 0).any():
        of_point = np.where(movers >= 0, movers, of_point)
        fragments = Fragments.measure(xyz, heights, of_point, count)
    if settings.join_gap:
        nearest = nearest_obstacles(xyz, heights)
        for _ in range(c.ROUNDS):
            guests, hosts = choose_hosts(fragments, zones, nearest, settings.join_gap)
            fragments.join(guests, hosts)
            renamed = np.arange(count)
            renamed[guests] = hosts
            of_point = renamed[of_point]

    too_small, too_large = _beyond_limits(fragments, settings)
    kept = ~(too_small | too_large | _is_ego(fragments, settings.ego_radius))
    clearances = fragments.clearances
    drops = clearances * (settings.extend_to_ground & (clearances > 0) & (clearances < c.LONGEST_DROP))
    parted = np.arange(count) < len(zones)
    return Selection(
        of_point, fragments.sizes, fragments.first_points, kept, int(too_large.sum()), drops, parted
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
    floats = (fragments.clearances > c.EGO_CLEARANCE) & (fragments.high[Z] < -c.EGO_DEPTH)
    return within & floats & (fragments.heights < c.EGO_HEIGHT)
