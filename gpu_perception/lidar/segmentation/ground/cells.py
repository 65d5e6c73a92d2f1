"""Step 1: from points to cells."""

from typing import NamedTuple

import numpy as np

from ....frames.sectors import sector_of
from ....gpu.arrays import HostArray
from . import constants as c
from . import grid


class Points(NamedTuple):
    """The valid points, along axes whose z is up."""

    x: HostArray
    y: HostArray
    z: HostArray
    ranges: HostArray
    """From the z axis."""
    sectors: HostArray
    cells: HostArray
    columns: HostArray
    directions: HostArray
    """From the point's own sensor, of which each has ELEVATIONS by SECTORS."""
    edge_on: HostArray
    """The indices of the points that were not seen from above, though they are low enough to be a floor."""


class Cells(NamedTuple):
    """Arrays of rings by sectors, up to the last ring that has a point. Where there is none, z is ±∞."""

    lowest: HostArray
    """Of the returns that are not hidden."""
    lowest_hidden: HostArray
    top: HostArray
    """The highest return that is no overhang."""
    flat: HostArray
    flat_span: float


def locate(x: HostArray, y: HostArray, z: HostArray) -> Points:
    ranges = np.sqrt(x * x + y * y)
    column_rings, sectors = grid.column_rings(ranges), sector_of(x, y, c.SECTORS)
    cells = (column_rings // c.COLUMNS * c.SECTORS + sectors).astype(np.intp)
    columns = column_rings * c.SECTORS + sectors
    return Points(x, y, z, ranges, sectors, cells, columns, _directions(z, ranges, sectors), cells[:0])


def seen_from(points: Points, offsets: HostArray, sensors: HostArray) -> Points:
    """The points of a merged cloud, given each sensor's place and each point's sensor."""
    eye = offsets.T.take(sensors, axis=1)
    x, y, z = points.x - eye[0], points.y - eye[1], points.z - eye[2]
    directions = _directions(z, np.sqrt(x * x + y * y), sector_of(x, y, c.SECTORS))
    edge_on = np.flatnonzero(
        (z > -c.LEVEL_RAY) & (points.z < np.maximum(eye[2], 0) + np.float32(c.LEVEL_RAY))
    )
    directions[edge_on] = 0  # a grazing one, which hides nothing
    return points._replace(directions=directions + sensors * (c.ELEVATIONS * c.SECTORS), edge_on=edge_on)


def _directions(z: HostArray, ranges: HostArray, sectors: HostArray) -> HostArray:
    elevations = (-z / np.maximum(ranges + np.abs(z), 1e-20) * c.ELEVATIONS).astype(np.int32)
    return (elevations.clip(0, c.ELEVATIONS - 1) * c.SECTORS + sectors).astype(np.intp)


def flat_span(ground_thickness: float) -> float:
    return c.FLAT_SPAN + max(ground_thickness - c.USUAL_THICKNESS, 0)


def fill_cells(points: Points, span: float, floor: float | None, max_slope: float) -> Cells:
    cells, z, hidden = points.cells, points.z, _hidden(points, floor, max_slope)
    rings = int(cells.max(initial=0)) // c.SECTORS + 1
    lowest, lowest_hidden, depths = np.full((3, rings * c.SECTORS), np.inf, np.float32)
    np.minimum.at(lowest_hidden, cells[hidden], z[hidden])
    shown = z.copy()
    shown[hidden] = np.inf
    from_above = shown.copy()
    from_above[points.edge_on] = np.inf
    np.minimum.at(lowest, cells, from_above)

    overhang = np.minimum(c.OVERHANG + c.OVERHANG_SLOPE * grid.RADII[:rings, None], c.OVERHANG_LIMIT)
    lowest = lowest.reshape(rings, -1)
    overhang_from = lowest + overhang
    np.minimum.at(depths, cells, np.where(shown < overhang_from.ravel()[cells], -z, np.float32(np.inf)))
    top = -depths.reshape(rings, -1)
    return Cells(lowest, lowest_hidden.reshape(rings, -1), top, _flat(lowest, top, overhang_from, span), span)


def _hidden(points: Points, floor: float | None, max_slope: float) -> HostArray:
    """The indices of the returns that lie behind a surface."""
    z, directions, size = points.z, points.directions, c.ELEVATIONS * c.SECTORS
    highest = np.full((directions.max(initial=0) // size + 1, size), -np.inf, np.float32)
    np.maximum.at(highest.ravel(), directions, z)
    highest[:, : c.GRAZING * c.SECTORS] = -np.inf
    hidden = z < highest.take(directions) - (c.HIDDEN_DEPTH + c.HIDDEN_SLOPE * points.ranges)
    if floor is not None:
        is_deep = (z < floor - np.float32(c.MIRRORED_DEPTH)) & (max_slope * points.ranges < c.MIRRORED_DEPTH)
        hidden |= is_deep & (directions % size >= c.GRAZING * c.SECTORS)
    return np.flatnonzero(hidden)


def _flat(lowest: HostArray, top: HostArray, overhang_from: HostArray, span: float) -> HostArray:
    """The rings before and behind count too, since a wall's returns may fall on either side of an edge."""
    depths = grid.DEPTHS[: len(lowest), None]
    upright = top > lowest + (span + c.FLAT_SLOPE * depths)
    limit = lowest + (span + c.FLAT_SLOPE_TO_NEIGHBOUR * depths)
    for own, neighbour in (np.s_[1:], np.s_[:-1]), (np.s_[:-1], np.s_[1:]):
        upright[own] |= (top[neighbour] > limit[own]) & (lowest[neighbour] < overhang_from[own])
    return ~upright
