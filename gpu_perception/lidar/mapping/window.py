"""Where the memory lies: a square of the grid's size that follows the robot through the fixed frame.

It moves by whole cells and never turns. Its places are measured from its corner, so that float32 keeps their
digits however far the robot goes.
"""

from typing import Any, NamedTuple

import numpy as np

from ...frames import Transform
from ...gpu.arrays import HostArray
from . import constants as c
from .geometry import Geometry, corner_cell
from .types import MapSettings

_LONGEST_TIME = 2**30  # ticks
_UNMOVED = Transform.identity()

Matrix = tuple[tuple[float, ...], ...]
"""Rows of plain floats, since NumPy is slower for so few."""


class Window(NamedTuple):
    to_memory: Matrix
    """3 × 4, for a point as the geometry has it."""
    from_memory: Matrix
    from_plan: Matrix
    """2 × 3: from x and y in the memory to the place above or under that in the grid's plane."""
    scroll: tuple[int, ...]
    """The columns and rows by which it has moved since the last frame,"""
    moved: tuple[float, ...]
    """and the metres."""
    now: int
    """In ticks."""
    is_new: bool
    """Whether it holds nothing yet."""
    is_kept: bool
    """Whether a later frame may read it."""

    def cells_of(self, xyz: Any, settings: MapSettings) -> HostArray:
        return cells_at(apply(self.to_memory[:2], xyz), settings)


class WindowMover:
    def __init__(self) -> None:
        self._layout: tuple[int, float] | None = None
        self._corner = 0, 0, 0
        self._start = self._time = 0.0

    def reset(self) -> None:
        self._layout = None

    def move(self, geometry: Geometry, pose: Transform | None, time: float, settings: MapSettings) -> Window:
        """`pose` is the map frame's in the fixed frame. Without one, the window is the grid."""
        layout, resolution = (settings.side, settings.resolution), settings.resolution
        is_new = not (pose and layout == self._layout and self._time <= time)
        is_new = is_new or (time - self._start) * c.TICKS > _LONGEST_TIME
        self._start, self._time = time if is_new else self._start, time
        self._layout = layout if pose else None

        rotation, translation = pose or _UNMOVED
        sensors = (rotation @ geometry.shift + translation).tolist()
        corner = (
            corner_cell(sensors[0], settings),
            corner_cell(sensors[1], settings),
            round(sensors[2] / resolution),
        )
        steps = (
            (0, 0, 0) if is_new else tuple(new - old for new, old in zip(corner, self._corner, strict=True))
        )
        self._corner = corner

        offset = [at - cell * resolution for at, cell in zip(sensors, corner, strict=True)]
        return Window(
            *_matrices(rotation.tolist(), offset, geometry.plane),
            scroll=tuple(min(max(step, -settings.side), settings.side) for step in steps[:2]),
            moved=tuple(step * resolution for step in steps),
            now=round((time - self._start) * c.TICKS),
            is_new=is_new,
            is_kept=bool(pose),
        )


def _matrices(rows: list[list[float]], offset: list[float], plane: float) -> tuple[Matrix, Matrix, Matrix]:
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = rows
    x, y, z = offset
    forth = (xx, xy, xz, x), (yx, yy, yz, y), (zx, zy, zz, z)
    back = [(a, b, d, -(a * x + b * y + d * z)) for a, b, d in zip(*rows, strict=True)]
    x, y, scale = x + xz * plane, y + yz * plane, 1 / (xx * yy - xy * yx)
    plan = [(a, b, -(a * x + b * y)) for a, b in ((yy * scale, -xy * scale), (-yx * scale, xx * scale))]
    return forth, tuple(back), tuple(plan)


def apply(matrix: Matrix, parts: Any) -> HostArray:
    """To coordinates that broadcast, rounded as the kernels round it."""
    rows = np.array(matrix, np.float32)
    return np.stack(
        [sum(map(np.multiply, row[1:-1], parts[1:]), row[0] * parts[0]) + row[-1] for row in rows]
    )


def cells_at(xy: HostArray, settings: MapSettings) -> HostArray:
    """Of places from a grid's corner; −1 outside."""
    column, row = np.floor(xy[:2] * np.float32(1 / settings.resolution))
    inside = (np.minimum(column, row) >= 0) & (np.maximum(column, row) < settings.side)
    return np.where(inside, row * settings.side + column, -1).astype(np.intp)


def cell_middles(settings: MapSettings) -> HostArray:
    return (np.arange(settings.side, dtype=np.float32) + np.float32(0.5)) * np.float32(settings.resolution)
