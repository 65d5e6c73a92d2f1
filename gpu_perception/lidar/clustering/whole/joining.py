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
    belongs = _Pairs(parts, guests, hosts, settings).belong_together(shadows)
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
        self.low, self.high, self.centres = fragments.low[:Z], fragments.high[:Z], fragments.centres
        self.lengths, self.widths, self.tops = lengths, fragments.extents.min(axis=0), clearances + heights
        movers = zone_of(self.centres[0], self.centres[1], fragments.low[Z], zones)
        fits = lengths <= np.append(2 * zones[:, 4], np.float32(0))[movers] + np.float32(c.MARGIN)
        self.movers = np.where(fits, movers, -1)

        self.is_tile, self.floats = is_tile, clearances > c.FLOATING
        self.is_upright = (self.tops > c.CHILD_HEIGHT) & (lengths > c.SLIVER) & (lengths < c.STRIDE)
        self.is_upright &= ~self.floats | (heights > c.FLOATING)  # a roof is flat
        self.stands = ~self.floats | (heights > c.CHILD_HEIGHT)
        self.is_leg = (heights < c.SLIVER) & (lengths < c.STRIDE / 2)  # as a 2D laser sees one
        self.is_body = (lengths >= c.STRIDE) & (heights > c.FLOATING)
        is_host = self.is_body | is_tile | (self.movers >= 0)
        reaches = np.minimum(lengths + np.float32(c.CAR_LENGTH), np.float32(c.LORRY_LENGTH / 2))
        self._reaches = np.where(is_host, reaches, self.is_leg * np.float32(c.STRIDE))

    def near_pairs(self) -> tuple[HostArray, HostArray]:
        """Of a guest and a larger host."""
        hosts, places = np.flatnonzero(self._reaches), self.centres.T
        found = cKDTree(places).query_ball_point(places[hosts], self._reaches[hosts] + c.SLIVER)
        guests = np.fromiter(itertools.chain.from_iterable(found), np.intp)
        hosts = hosts.repeat(np.fromiter(map(len, found), np.intp))
        x, y = (places[guests] - places[hosts]).T
        suits = (self.ranks[hosts] > self.ranks[guests]) & (x * x + y * y < self._reaches[hosts] ** 2)
        suits &= self.is_tile[guests] <= self.is_tile[hosts]
        return guests[suits], hosts[suits]


class _Pairs:
    """What each guest and its host would be together."""

    def __init__(self, parts: _Parts, guests: HostArray, hosts: HostArray, settings: ClusterSettings) -> None:
        self._parts, self._guests, self._hosts = parts, guests, hosts
        self._join_gap, self._tolerance = np.float32(settings.join_gap), np.float32(settings.tolerance)
        low, high = parts.low.take(guests, axis=1), parts.high.take(guests, axis=1)
        host_low, host_high = parts.low.take(hosts, axis=1), parts.high.take(hosts, axis=1)
        least, most = np.minimum(low, host_low), np.maximum(high, host_high)
        self._extents, self._distance = most - least, np.maximum(least, -most).max(axis=0)
        self._length = self._extents.max(axis=0)
        self._gap = np.maximum(low - host_high, host_low - high).max(axis=0)
        # What is long lies between two axes, and so seems wider along both.
        slant = (self._length - parts.lengths[hosts]) * np.float32(c.AXIS_STEP / 2)
        self._width = self._extents.min(axis=0) - slant
        self._is_in_line = self._width <= parts.widths[hosts] + self._tolerance
        self._is_in_line &= self._length <= c.LORRY_LENGTH

    def belong_together(self, shadows: HostArray) -> HostArray:
        own, others = self._parts.movers[self._guests], self._parts.movers[self._hosts]
        is_one_mover = (own == others) & (self._width < np.float32(c.LORRY_WIDTH + c.MARGIN))
        is_a_vehicle = self.make_a_car(shadows) | self.make_a_lorry()
        is_a_thing = np.where(np.maximum(own, others) >= 0, is_one_mover, is_a_vehicle)
        is_a_thing |= self.are_legs() & (np.minimum(own, others) < 0)
        return np.where(self._parts.is_tile[self._hosts], self.make_a_wall() | self.is_a_patch(), is_a_thing)

    def make_a_wall(self) -> HostArray:
        is_near = self._gap < self._join_gap + self._tolerance
        is_thin = self._width < self._tolerance * np.float32(c.TILE_SIDE / 2)
        is_thin &= self._width < self._distance  # or its box could hold the sensor
        return self._is_in_line & is_near & is_thin & self._parts.is_tile[self._guests]

    def is_a_patch(self) -> HostArray:
        """Of a wall. One that shows between someone's legs would walk along with them."""
        is_flat = np.maximum(self._width, self._parts.widths[self._hosts]) < self._tolerance / 2
        return self._is_in_line & is_flat & (self._gap < c.STRIDE)

    def make_a_lorry(self) -> HostArray:
        parts, guests, hosts = self._parts, self._guests, self._hosts
        is_large = (parts.lengths[hosts] > c.CAR_LENGTH - 1) & (parts.tops[hosts] > c.PERSON_HEIGHT)
        is_a_part = parts.floats[guests] | (parts.tops[guests] > c.PERSON_HEIGHT)
        return self._is_in_line & is_large & is_a_part & (self._gap < c.SHADOW_GAP * self._join_gap)

    def make_a_car(self, shadows: HostArray) -> HostArray:
        parts, guests, hosts, gap = self._parts, self._guests, self._hosts, self._gap
        crossways = np.roll(self._extents, c.AXES // 2, axis=0)
        is_car = ((self._extents <= c.CAR_LENGTH) & (crossways <= c.CAR_WIDTH)).any(axis=0)
        is_car &= np.maximum(parts.tops[guests], parts.tops[hosts]) < c.CAR_HEIGHT
        is_car &= parts.is_body[hosts] & ~self.guest_is_a_person()
        widest = np.where(parts.floats[guests] | parts.floats[hosts], c.FLOATING_GAP, c.SHADOW_GAP)
        is_car &= gap < widest.astype(np.float32) * self._join_gap
        doubtful = np.flatnonzero(is_car & (gap >= self._join_gap))
        start, end = parts.centres[:, None, guests[doubtful]], parts.centres[:, None, hosts[doubtful]]
        x, y = start + _STEPS * (end - start)
        is_car[doubtful] = in_shadow(x, y, shadows).all(axis=0)
        return is_car

    def guest_is_a_person(self) -> HostArray:
        """Someone behind a car floats as its far pillars do, but is taller."""
        parts, guests = self._parts, self._guests
        is_taller = parts.tops[guests] > parts.tops[self._hosts] + np.float32(c.SLIVER)
        return parts.is_upright[guests] & (parts.stands[guests] | is_taller)

    def are_legs(self) -> HostArray:
        return self._parts.is_leg[self._guests] & self._parts.is_leg[self._hosts] & (self._length < c.STRIDE)
