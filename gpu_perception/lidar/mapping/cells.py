"""What is remembered of the floor and the free space above it: the counterpart of cells.cuh."""

from typing import NamedTuple

import numpy as np

from ...gpu.arrays import HostArray
from . import constants as c
from .bearings import from_sensor
from .drops import Drops, rings_of
from .geometry import Geometry
from .types import MapSettings
from .window import Window, apply, cell_middles


class Cells(NamedTuple):
    """Flat, with one more that stands for all outside."""

    states: HostArray
    levels: HostArray
    """The z of a hole's edge."""

    @classmethod
    def unseen(cls, side: int) -> "Cells":
        return cls(np.zeros(side * side + 1, np.uint8), np.zeros(side * side + 1, np.float32))

    def scrolled(self, window: Window, side: int) -> "Cells":
        if window.is_new:
            return Cells.unseen(side)
        moved = Cells.unseen(side)
        source = tuple(slice(max(step, 0), side + min(step, 0)) for step in reversed(window.scroll))
        target = tuple(slice(max(-step, 0), side - max(step, 0)) for step in reversed(window.scroll))
        for new, old in zip(moved, self, strict=True):
            new[:-1].reshape(side, side)[target] = old[:-1].reshape(side, side)[source]
        moved.levels[:] -= np.float32(window.moved[2])
        return moved


class Evidence(NamedTuple):
    """What one frame shows."""

    free_ranges: HostArray
    """For each bearing."""
    drops: Drops
    floor_rings: HostArray
    """Rings by bearings."""
    ground: HostArray
    """The cells with a point of it."""


def update_cells(
    cells: Cells, seen: Evidence, geometry: Geometry, window: Window, settings: MapSettings
) -> None:
    middles, drops = cell_middles(settings), seen.drops
    x, y = apply(window.from_plan, (middles, middles[:, None])).reshape(2, -1)
    states, has_drop = cells.states[:-1], drops.safe < np.inf
    # The rings just before one with floor count too, since a moving lidar's rings skip some.
    floor_rings = seen.floor_rings[1:-1].copy()
    floor_rings[: c.NEAR_RINGS - 2] |= seen.floor_rings[2 : c.NEAR_RINGS]
    starts = np.maximum(np.maximum(drops.safe, drops.crossing - c.EDGE_DOUBT), drops.crossing / 2)
    ends = np.maximum(starts, drops.crossing) + np.float32(settings.edge_depth)

    is_free, is_floor, is_edge, is_hidden, is_void = np.zeros((5, len(states)), bool)
    levels = np.zeros(len(states), np.float32)
    for sensor, eye in enumerate(geometry.sensors.offsets):
        bearings, ranges = from_sensor(x - eye[0], y - eye[1], sensor)
        is_free |= ranges < seen.free_ranges.take(bearings)
        is_floor |= floor_rings.take(rings_of(ranges) * len(has_drop) + bearings)
        if has_drop.any():
            behind = np.flatnonzero(ranges >= starts.take(bearings))
            bearings, ranges = bearings[behind], ranges[behind]
            is_hidden[behind] = True
            is_void[behind[(ranges >= drops.crossing[bearings]) & (ranges < drops.landing[bearings])]] = True
            on_edge = ranges < ends[bearings]
            is_edge[behind[on_edge]], levels[behind[on_edge]] = True, drops.levels[bearings[on_edge]]

    # Each line overrules those before it.
    had_floor = (states == c.FLOOR) & ~is_void
    states[is_free & (states == c.UNSEEN)] = c.OPEN
    states[seen.ground] = c.OPEN
    states[is_hidden & (states != c.HOLE)] = c.HIDDEN
    states[is_edge] = c.HOLE
    states[is_floor | had_floor] = c.FLOOR
    cells.levels[:-1][is_edge] = apply(window.to_memory[2:], (x[is_edge], y[is_edge], levels[is_edge]))[0]
    if settings.ego_box:  # the robot stands there
        holes = np.flatnonzero(states == c.HOLE)
        low, high = np.array(settings.ego_box, np.float32).reshape(2, 3, 1)[:, :2]
        places = np.stack([x[holes], y[holes]]) + np.array(geometry.shift[:2], np.float32)[:, None]
        states[holes[((places >= low) & (places <= high)).all(axis=0)]] = c.HIDDEN
