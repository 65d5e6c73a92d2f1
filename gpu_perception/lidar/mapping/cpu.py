"""Mapping on the CPU: the counterpart of mapping.cu."""

import functools
from typing import NamedTuple

import numpy as np

from ...frames import Cloud, Column
from ...frames.cloud import valid_points
from ...frames.ego_box import in_ego_box
from ...gpu.arrays import HostArray
from . import constants as c
from .bearings import Sights, free_ranges, from_sensor, pass_under
from .cells import Cells, Evidence, update_cells
from .drawing import Drawing
from .drops import RADII, Drops, Rings, follow_floor
from .geometry import DIRECTIONS, Geometry
from .marks import Marks, Review, find, voxels_of, widen_spans
from .range_images import Directions, RangeImages
from .types import Drawn, MapSettings
from .window import Window, apply, cell_middles

_NO_MARKS = Marks.at(np.empty((3, 0), np.float32), np.empty(0, np.float32), 0)


class _Points(NamedTuple):
    """The valid returns outside the robot, and then the ends of the open rays."""

    xyz: HostArray
    rays: HostArray
    """From each one's own sensor."""
    heights: HostArray
    sensors: HostArray
    is_return: HostArray
    is_ground: HostArray
    is_obstacle: HostArray

    def where(self, chosen: HostArray) -> "_Points":
        return _Points(*(part.compress(chosen, axis=-1) for part in self))

    def rows(self, chosen: HostArray) -> HostArray:
        return np.vstack([self.xyz.take(chosen, axis=1), self.heights[chosen]])


class CpuMapper:
    def __init__(self) -> None:
        self._marks, self._cells = _NO_MARKS, Cells.unseen(0)

    @np.errstate(over="ignore", invalid="ignore")
    def map(
        self,
        cloud: Cloud,
        labels: Column | None,
        heights: Column | None,
        geometry: Geometry,
        window: Window,
        settings: MapSettings,
    ) -> Drawn:
        everything = _classify(cloud, labels, heights, geometry, settings)
        points = everything.where(everything.heights <= np.float32(settings.max_obstacle_height))

        cells = self._cells.scrolled(window, settings.side)
        evidence, ground = _trace_bearings(points, cells, geometry, window, settings)
        update_cells(cells, evidence, geometry, window, settings)

        obstacles = np.flatnonzero(points.is_obstacle)
        marks, firsts, owners = _new_marks(
            points.xyz.take(obstacles, axis=1), points.heights[obstacles], window, settings
        )
        firsts, remembered = obstacles[firsts], _NO_MARKS
        if window.is_kept:
            images = RangeImages(Directions.of(everything.rays, everything.sensors), everything.is_ground)
            is_airborne = widen_spans(
                marks, Directions.of(points.rays[:, firsts], points.sensors[firsts]), images, settings
            )
            review = Review(images, geometry, window, settings)
            old = _NO_MARKS if window.is_new else review.moved(self._marks)
            remembered = review.survivors(old, marks)
            # Dust or snow. With the sky behind it, no ray would ever clear it.
            is_flake = is_airborne & review.are_alone(old, marks)
            points.is_obstacle[obstacles] = ~np.append(is_flake, False)[owners]
            marks, firsts = marks.where(~is_flake), firsts[~is_flake]
        self._marks, self._cells = marks.followed_by(remembered), cells

        unseen = np.hstack([_rows_of(remembered, window), _holes(cells, window, settings)])
        drawing = Drawing(cells, geometry, window, settings)
        return Drawn(
            drawing.scan(points.xyz, points.is_obstacle, unseen),
            drawing.grid(points.xyz.compress(points.is_obstacle, axis=1), unseen),
            drawing.points(np.hstack([points.rows(firsts), unseen])),
            drawing.points(points.rows(ground)),
            len(everything.heights),
        )


def _classify(
    cloud: Cloud,
    label_column: Column | None,
    height_column: Column | None,
    geometry: Geometry,
    settings: MapSettings,
) -> _Points:
    xyz, low = cloud.xyz_from_sensor(), np.float32(settings.min_obstacle_height)
    counts = valid_points(xyz, settings.min_range)
    np.clip(xyz, -c.FARTHEST, c.FARTHEST, out=xyz)
    xyz = geometry.transform.rotate(xyz) if geometry.transform else xyz
    if settings.ego_box:
        counts &= ~in_ego_box(xyz + np.array(geometry.shift, np.float32)[:, None], settings.ego_box)

    labels = label_column.labels() if label_column else np.zeros(len(cloud), np.uint32)
    is_ground = functools.reduce(np.logical_or, map(labels.__eq__, settings.ground_labels), labels < 0)
    heights = height_column.floats() if height_column else np.full(len(cloud), np.nan, np.float32)
    # Without a height, all that is known is that the sensors are above the ground.
    guesses = np.where(is_ground, np.float32(0), np.maximum(xyz[2], low))
    heights = np.where(np.isnan(heights), guesses, heights)

    ends, kept = geometry.open_rays.T, np.flatnonzero(counts)
    xyz = np.hstack([xyz.take(kept, axis=1), ends[:3]])
    sensors = np.append(geometry.sensors.sensor_of_each_point()[kept], ends[3].astype(np.int32))
    heights, is_ground = (np.pad(part[kept], (0, ends.shape[1])) for part in (heights, is_ground))
    rays, is_return = (
        xyz - geometry.sensors.offsets.T.take(sensors, axis=1),
        np.arange(len(sensors)) < len(kept),
    )
    return _Points(
        xyz, rays, heights, sensors, is_return, is_ground, is_return & ~is_ground & (heights >= low)
    )


def _trace_bearings(
    points: _Points, cells: Cells, geometry: Geometry, window: Window, settings: MapSettings
) -> tuple[Evidence, HostArray]:
    """Also returns the first ground point of each cell, if the robot could drive there."""
    eyes = geometry.sensors.offsets.T.repeat(c.BEARINGS, axis=1)
    sights = from_sensor(points.rays[0], points.rays[1], points.sensors)
    nearest, farthest = sights.extents(points.is_obstacle, eyes.shape[1])

    drops, floor_rings = Drops.none(len(nearest)), np.zeros((c.RINGS + 3, len(nearest)), bool)
    if settings.min_drop:
        x, y = eyes[:2, None] + np.tile(DIRECTIONS, len(geometry.sensors.ends))[:, None] * RADII[:, None]
        had_floor = cells.states[window.cells_of((x, y, np.float32(geometry.plane)), settings)] == c.FLOOR
        low = points.is_return & ~points.is_obstacle
        rings = Rings.of(Sights(sights.directions[low], sights.ranges[low]), points.xyz[2, low], had_floor)
        drops, floor_rings = follow_floor(rings, nearest, eyes[2], geometry.floor, settings)
        drops = drops.confirmed()
    free = free_ranges(
        *(part.reshape(-1, c.BEARINGS) for part in (np.minimum(nearest, drops.safe), farthest))
    )

    ground = np.flatnonzero(points.is_ground)
    ground = ground[_firsts(window.cells_of(points.xyz.take(ground, axis=1), settings))]
    # Ground beyond a drop or under a car is no place to drive.
    ground = ground[sights.ranges[ground] < drops.safe[sights.directions[ground]]]
    ground = ground[~pass_under(sights, points.rays[2], points.is_obstacle, nearest, ground)]
    return Evidence(
        free.ravel(), drops, floor_rings, window.cells_of(points.xyz[:, ground], settings)
    ), ground


def _new_marks(
    points: HostArray, heights: HostArray, window: Window, settings: MapSettings
) -> tuple[Marks, HostArray, HostArray]:
    """One for each voxel, which spans all its points. Then each mark's point, and each point's mark or −1."""
    xyz = apply(window.to_memory, points)
    voxels = voxels_of(xyz, heights, settings)
    firsts = _firsts(voxels)
    marks, owners = (
        Marks.at(xyz.take(firsts, axis=1), heights[firsts], window.now),
        find(voxels, voxels[firsts]),
    )
    inside = owners >= 0
    np.minimum.at(marks.bottoms, owners[inside], xyz[2, inside])
    np.maximum.at(marks.tops, owners[inside], xyz[2, inside])
    return marks, firsts, owners


def _firsts(voxels: HostArray) -> HostArray:
    """The first item in each, in order."""
    starts = np.flatnonzero(np.diff(voxels, prepend=-1))  # neighbours mostly share one, and sorting is slow
    starts = starts[voxels[starts] >= 0]
    return np.sort(starts[np.unique(voxels[starts], return_index=True)[1]])


def _rows_of(marks: Marks, window: Window) -> HostArray:
    return np.vstack([apply(window.from_memory, marks.xyz), marks.heights])


def _holes(cells: Cells, window: Window, settings: MapSettings) -> HostArray:
    """As the lowest of obstacles."""
    holes, low = np.flatnonzero(cells.states == c.HOLE), np.float32(settings.min_obstacle_height)
    y, x = cell_middles(settings)[np.array(np.divmod(holes, settings.side))]
    return np.vstack([apply(window.from_memory, (x, y, cells.levels[holes] + low)), np.full_like(x, low)])
