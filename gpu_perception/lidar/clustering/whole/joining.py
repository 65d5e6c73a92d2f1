"""Joins the fragments of one object: the counterpart of joining.cuh."""

import itertools

import numpy as np
from scipy.spatial import cKDTree

from ....gpu.arrays import HostArray
from ..types import ClusterSettings
from . import constants as c
from .fragments import Fragments, Z
from .parting import zone_of
from .shadows import in_shadow

_STEPS = ((np.arange(c.SHADOW_STEPS) + 0.5) / c.SHADOW_STEPS).astype(np.float32)[:, None]


def choose_hosts(
    fragments: Fragments, zones: HostArray, is_tile: HostArray, shadows: HostArray, settings: ClusterSettings
) -> tuple[HostArray, HostArray]:
    """The fragments that join another in this round, and those that they join."""
    used = np.flatnonzero(fragments.sizes[len(zones) :]) + len(zones)  # the movers' own were parted
    own = Fragments(*(column[..., used] for column in vars(fragments).values()))
    parts = _Parts(own, zones, is_tile[used])
    guests, hosts = parts.near_pairs()
    belongs = parts.belong_together(guests, hosts, shadows, settings)
    guests, hosts = guests[belongs], hosts[belongs]

    best_first = np.argsort(-parts.ranks[hosts])
    guests, first = np.unique(guests[best_first], return_index=True)
    hosts = hosts[best_first[first]]
    stays = np.isin(guests, hosts)  # or a row of parked cars could become one in a single round
    return used[guests[~stays]], used[hosts[~stays]]


class _Parts:
    """What each fragment may be."""

    def __init__(self, fragments: Fragments, zones: HostArray, is_tile: HostArray) -> None:
        self.ranks = fragments.sizes << 32 | 2**32 - 1 - fragments.first_points
        lengths, heights, clearances = fragments.lengths, fragments.heights, fragments.clearances
        self._low, self._high, self._centres = fragments.low[:Z], fragments.high[:Z], fragments.centres
        self._lengths, self._widths, self._tops = lengths, fragments.extents.min(axis=0), clearances + heights
        movers = zone_of(self._centres[0], self._centres[1], fragments.low[Z], zones)
        fits = lengths <= np.append(2 * zones[:, 4], np.float32(0))[movers] + np.float32(c.MARGIN)
        self._movers = np.where(fits, movers, -1)

        self._is_tile, self._floats = is_tile, clearances > c.FLOATING
        self._is_upright = (self._tops > c.CHILD_HEIGHT) & (lengths > c.SLIVER) & (lengths < c.STRIDE)
        self._is_upright &= ~self._floats | (heights > c.FLOATING)  # a roof is flat
        self._stands = ~self._floats | (heights > c.CHILD_HEIGHT)
        self._is_leg = (heights < c.SLIVER) & (lengths < c.STRIDE / 2)  # as a 2D laser sees one
        self._is_body = (lengths >= c.STRIDE) & (heights > c.FLOATING)
        is_host = self._is_body | is_tile | (self._movers >= 0)
        reaches = np.minimum(lengths + np.float32(c.CAR_LENGTH), np.float32(c.LORRY_LENGTH / 2))
        self._reaches = np.where(is_host, reaches, self._is_leg * np.float32(c.STRIDE))

    def near_pairs(self) -> tuple[HostArray, HostArray]:
        """Of a guest and a larger host."""
        hosts, places = np.flatnonzero(self._reaches), self._centres.T
        found = cKDTree(places).query_ball_point(places[hosts], self._reaches[hosts] + c.SLIVER)
        guests = np.fromiter(itertools.chain.from_iterable(found), np.intp)
        hosts = hosts.repeat(np.fromiter(map(len, found), np.intp))
        x, y = (places[guests] - places[hosts]).T
        suits = (self.ranks[hosts] > self.ranks[guests]) & (x * x + y * y < self._reaches[hosts] ** 2)
        suits &= self._is_tile[guests] <= self._is_tile[hosts]
        return guests[suits], hosts[suits]

    def belong_together(
        self, a: HostArray, b: HostArray, shadows: HostArray, settings: ClusterSettings
    ) -> HostArray:
        """Of guests `a` and hosts `b`."""
        join_gap, tolerance, tops = np.float32(settings.join_gap), np.float32(settings.tolerance), self._tops
        low_a, high_a, low_b, high_b = (
            ends.take(one, axis=1) for one in (a, b) for ends in (self._low, self._high)
        )
        extents = np.maximum(high_a, high_b) - np.minimum(low_a, low_b)
        length, gap = extents.max(axis=0), np.maximum(low_a - high_b, low_b - high_a).max(axis=0)

        # What is long lies between two axes, and so seems wider along both.
        width = extents.min(axis=0) - (length - self._lengths[b]) * np.float32(c.AXIS_STEP / 2)
        is_in_line = (width <= self._widths[b] + tolerance) & (length <= c.LORRY_LENGTH)
        is_wall = (
            is_in_line & (gap < join_gap + tolerance) & (width < tolerance * np.float32(c.TILE_SIDE / 2))
        )
        # A patch of wall that shows between someone's legs would walk along with them.
        is_patch = (np.maximum(width, self._widths[b]) < tolerance / 2) & (gap < c.STRIDE) & is_in_line
        is_wall = is_wall & self._is_tile[a] | is_patch
        is_lorry = is_in_line & (gap < c.SHADOW_GAP * join_gap) & (self._lengths[b] > c.CAR_LENGTH - 1)
        is_lorry &= (tops[b] > c.PERSON_HEIGHT) & (self._floats[a] | (tops[a] > c.PERSON_HEIGHT))

        # Someone behind a car floats as its far pillars do, but is taller.
        is_person = self._is_upright[a] & (self._stands[a] | (tops[a] > tops[b] + np.float32(c.SLIVER)))
        is_car = ((extents <= c.CAR_LENGTH) & (np.roll(extents, c.AXES // 2, axis=0) <= c.CAR_WIDTH)).any(
            axis=0
        )
        is_car &= (np.maximum(tops[a], tops[b]) < c.CAR_HEIGHT) & self._is_body[b] & ~is_person
        widest = np.where(self._floats[a] | self._floats[b], c.FLOATING_GAP, c.SHADOW_GAP).astype(np.float32)
        is_car &= gap < widest * join_gap
        doubtful = np.flatnonzero(is_car & (gap >= join_gap))
        start, end = self._centres[:, None, a[doubtful]], self._centres[:, None, b[doubtful]]
        x, y = start + _STEPS * (end - start)
        is_car[doubtful] = in_shadow(x, y, shadows).all(axis=0)

        own, others = self._movers[a], self._movers[b]
        are_legs = self._is_leg[a] & self._is_leg[b] & (length < c.STRIDE) & (np.minimum(own, others) < 0)
        is_a_mover = (own == others) & (width < np.float32(c.LORRY_WIDTH + c.MARGIN))
        is_a_thing = np.where(np.maximum(own, others) >= 0, is_a_mover, is_car | is_lorry)
        return np.where(self._is_tile[b], is_wall, are_legs | is_a_thing)
