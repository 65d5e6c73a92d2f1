"""Keeps the whole box of each track that is a vehicle or has moved, and names movers by it."""

import numpy as np

from ...frames.labels import MOVER_LABELS, STRUCTURE
from ...gpu.arrays import HostArray
from ...tracking.model import TRUST
from ..classes import BICYCLE, CAR, LORRY, MOTORCYCLE, PERSON, RUNNING_SPEED
from .measure import Measurements
from .motion import MOST_BELIEF, SLOWEST
from .shape import Spans
from .viewpoint import Viewpoint

STEERING_SPEED = 1.5  # metres a second, from which a vehicle's velocity tells its heading better than its box
PARTIAL_VIEW = 0.6  # a part below this share of the length tells no direction
LENGTHENING, WIDENING = 1.0, 0.3  # metres a second: a walker's faster growth comes from what they touch
VEHICLE_COST = 0.3  # a factor on what pairing its track with a box costs
VEHICLE_WIDTH = PERSON.limits.widest  # no one on foot or on a bicycle is wider

_VEHICLE = MOVER_LABELS["vehicle"]


class Bodies:
    """Of one frame."""

    def __init__(self, tracks: HostArray, view: Viewpoint, remember_size: bool) -> None:
        length, width, height = tracks["length"], tracks["width"], tracks["height"]
        is_like_a_car = (length > CAR.whole[0] / 2) & (length < CAR.limits.longest) & remember_size
        is_like_a_car &= (width > CAR.whole[1] / 2) & (width < LORRY.limits.widest)
        is_like_a_car &= (height > CAR.limits.usual - 0.2) & (height < CAR.limits.highest)
        has_body = (tracks["belief"] > 0) | (tracks["along"] > 0) | is_like_a_car
        self.rows = np.flatnonzero(has_body & (tracks["label"] != STRUCTURE))
        self._all, self._view, self._is_like_a_car = tracks, view, is_like_a_car[self.rows]
        self.axes, self._is_own_axis = _axes(tracks[self.rows])

    def update(
        self, found: Measurements | None, parted: HostArray, gaps: HostArray, time: float
    ) -> tuple[Spans, HostArray]:
        """Returns the whole boxes, and which of them are vehicles'. `found` is along `axes`."""
        tracks, view, gaps = self._all[self.rows], self._view, gaps[self.rows]
        sizes = np.array([tracks["length"], tracks["width"]])
        seen = Spans.of(
            view.from_fixed(tracks["place"]), tracks["axis"] / view.turn, sizes, self.axes / view.turn
        )
        old, is_known, moves = (
            np.array([tracks["along"], tracks["across"]]),
            tracks["along"] > 0,
            tracks["moving"] > 0,
        )
        least = old - (growth := np.array([[LENGTHENING], [WIDENING]]) * (gaps * (parted[self.rows] == 0)))
        most = old + growth
        if found:  # a box that is turned against the axis is larger than its points
            ends = found.outlines[:, self.rows].reshape(2, 2, -1)
            seen = Spans(
                seen.axes, *np.where(self._is_own_axis | np.isinf(ends), [seen.low, seen.high], ends)
            )
            # What stands where the sensor has seen through is the walker's own, and tells their width best.
            own = found.intruders[2:, self.rows] - found.intruders[:2, self.rows]
            most[1] -= WIDENING * gaps * (parted[self.rows] > 0) * (own[1] > 0)
            most = np.maximum(most, own)
        tracks["moved_at"][moves] = time - tracks["born_at"][moves]
        if found:
            _name(tracks, seen.sizes, found.evidence[self.rows])

        is_vehicle = (self._is_like_a_car | (old[1] > VEHICLE_WIDTH)) & (
            np.maximum(*seen.sizes) < CAR.limits.longest
        )
        is_vehicle = (is_vehicle | (tracks["kind"] == _VEHICLE)) & (seen.sizes[1] < LORRY.limits.widest + 0.5)
        of_vehicle = np.maximum(
            seen.sizes,
            old.clip([[CAR.whole[0]], [CAR.whole[1]]], [[LORRY.limits.longest], [CAR.limits.widest]]),
        )
        of_walker = np.where(is_known & (tracks["moved_at"] > 0), seen.sizes.clip(least, most), seen.sizes)
        expected = view.from_fixed(tracks["centre"] + gaps * tracks["velocity"] * moves)
        wanted = np.where(is_vehicle, of_vehicle, of_walker)
        whole = seen.resized(wanted, np.where(is_known, expected, seen.centres), view.shadows)

        tracks["centre"], tracks["heading"] = view.to_fixed(whole.centres), self.axes
        tracks["along"], tracks["across"] = whole.sizes * (is_vehicle | (tracks["moved_at"] > 0))
        # A vehicle's track wins over those of its own fragments, and a parked one stays with its place.
        tracks["cost"][is_vehicle] = VEHICLE_COST
        tracks["gate"][is_vehicle & (tracks["hits"] > TRUST) & (tracks["belief"] == 0)] = 0
        self._all[self.rows] = tracks
        return whole, is_vehicle


def _axes(tracks: HostArray) -> tuple[HostArray, HostArray]:
    """Along which each lies, and whether that is one of its box's own."""
    own, old, speeds = tracks["axis"], tracks["heading"], np.abs(tracks["velocity"])
    is_known, turn = tracks["along"] > 0, old * own.conj()
    nearest = np.where(is_known & (np.abs(turn.imag) > np.abs(turn.real)), 1j * own, own)
    stays = is_known & ((tracks["moved_at"] > 0) | (tracks["length"] < PARTIAL_VIEW * tracks["along"]))
    is_small = (tracks["length"] < BICYCLE.limits.longest) & (tracks["across"] <= VEHICLE_WIDTH)
    steers = (tracks["belief"] > 0) & (speeds > np.where(is_small, SLOWEST, STEERING_SPEED))
    axes = np.where(steers, tracks["velocity"] / np.maximum(speeds, 1e-9), np.where(stays, old, nearest))
    return axes, ~(steers | stays)


def _name(tracks: HostArray, sizes: HostArray, evidence: HostArray) -> None:
    """Only where size and speed leave no doubt. The name stays when the mover stops."""
    (along, across), height = sizes, tracks["height"]
    is_fast = np.abs(tracks["velocity"]) > RUNNING_SPEED
    # A part of a car may look like anything, so a vehicle stays one.
    is_open = (tracks["moving"] > 0) & (tracks["belief"] == MOST_BELIEF) & (tracks["kind"] != _VEHICLE)
    is_upright = (height > 1) & (height < PERSON.limits.highest) & (across < PERSON.limits.widest)
    is_upright &= _has_crossed_free_space(evidence)
    is_long = along > PERSON.limits.widest
    kinds = {
        "person": is_upright & ~is_long & ~is_fast,
        "cyclist": is_upright & is_long & (along < BICYCLE.limits.longest) & is_fast,
        "vehicle": (height > CAR.limits.lowest)
        & ((along > MOTORCYCLE.limits.longest) | (across > BICYCLE.limits.widest) & is_fast),
    }
    for name, fits in kinds.items():
        tracks["kind"][is_open & fits] = MOVER_LABELS[name]


def _has_crossed_free_space(evidence: HostArray) -> HostArray:
    """Many scraps have a person's shape, and a wrong name would stay."""
    return evidence > 0


def names_of(tracks: HostArray) -> HostArray:
    """The labels that motion has earned, or 0. A box that has grown into a hedge is no walker's."""
    kinds = tracks["kind"]
    longest = np.where(kinds == MOVER_LABELS["person"], BICYCLE.limits.widest, BICYCLE.limits.longest)
    return kinds * ((kinds == _VEHICLE) | (tracks["length"] < longest))


def widen_hidden_vehicles(unseen: HostArray) -> None:
    """Any part of one may be the next to show, so its whole box is looked for."""
    rows = np.flatnonzero((unseen["cost"] == VEHICLE_COST) & (unseen["misses"] == 1))
    for own, whole in ("place", "centre"), ("axis", "heading"), ("length", "along"), ("width", "across"):
        unseen[own][rows] = unseen[whole][rows]
