"""Mapping on the CPU: the counterpart of mapping.cu."""

import functools
from typing import NamedTuple

import numpy as np

from ...frames import Cloud, Column
from ...frames.cloud import valid_points
from ...frames.ego_box import in_ego_box
from ...frames.sectors import pseudo_angle
from ...gpu.arrays import HostArray
from . import constants as c
from .bearings import Sights, find_drops, free_ranges, from_sensor, pass_under
from .geometry import DIRECTIONS, Geometry, ray_edges
from .types import MapSettings


class _Points(NamedTuple):
    """Those that the robot cannot pass under."""

    xyz: HostArray
    heights: HostArray
    sensors: HostArray
    is_ground: HostArray
    is_obstacle: HostArray


class CpuMapper:
    def map(
        self,
        cloud: Cloud,
        labels: Column | None,
        heights: Column | None,
        geometry: Geometry,
        settings: MapSettings,
    ) -> tuple[HostArray, HostArray, HostArray, HostArray]:
        """The scan's ranges, the grid's cells, and the obstacle and ground points."""
        with np.errstate(over="ignore", invalid="ignore"):
            projection = _Projection(geometry, settings)
            points = projection.classify(cloud, labels, heights)
            x, y, z = points.xyz - projection.offsets.take(points.sensors, axis=1)
            sights = from_sensor(x, y, points.sensors)
            nearest, farthest = sights.extents(points.is_obstacle, projection.bearings)
            safe, marks = projection.drops(points, sights, nearest)
            free = free_ranges(
                *(part.reshape(-1, c.BEARINGS) for part in (np.minimum(nearest, safe), farthest))
            )

            obstacles, ground = projection.thin(points)
            # Ground beyond a drop or under a car is no place to drive.
            ground = ground[sights.ranges[ground] < safe[sights.directions[ground]]]
            ground = ground[~pass_under(sights, z, points.is_obstacle, nearest, ground)]
            marks = marks.compress(projection.cells_of(marks) >= 0, axis=1)
            rows = np.vstack([points.xyz, points.heights])
            obstacle_rows, ground_rows = np.hstack([rows[:, obstacles], marks]), rows[:, ground]
            cells = projection.grid(free, obstacle_rows, ground_rows)
            return (
                projection.scan(points, marks),
                cells,
                projection.in_map(obstacle_rows),
                projection.in_map(ground_rows),
            )


class _Projection:
    def __init__(self, geometry: Geometry, settings: MapSettings) -> None:
        self._geometry, self._settings = geometry, settings
        self._shift = np.array(geometry.shift, np.float32)[:, None]
        self._low, self._high = (
            np.float32(settings.min_obstacle_height),
            np.float32(settings.max_obstacle_height),
        )
        self.offsets = geometry.sensors.offsets.T if geometry.sensors else np.zeros((3, 1), np.float32)
        self.bearings = self.offsets.shape[1] * c.BEARINGS

    def classify(self, cloud: Cloud, label_column: Column | None, height_column: Column | None) -> _Points:
        settings, (transform, viewpoints, *_) = self._settings, self._geometry
        xyz = cloud.xyz_from_sensor()
        counts = valid_points(xyz, settings.min_range)
        np.clip(xyz, -c.FARTHEST, c.FARTHEST, out=xyz)
        xyz = transform.rotate(xyz) if transform else xyz
        if settings.ego_box:
            counts &= ~in_ego_box(xyz + self._shift, settings.ego_box)

        labels = label_column.labels() if label_column else np.zeros(len(cloud), np.uint32)
        is_ground = functools.reduce(np.logical_or, map(labels.__eq__, settings.ground_labels), labels < 0)
        heights = height_column.floats() if height_column else np.full(len(cloud), np.nan, np.float32)
        # Without a height, all that is known is that the sensors are above the ground.
        guesses = np.where(is_ground, np.float32(0), np.maximum(xyz[2], self._low))
        heights = np.where(np.isnan(heights), guesses, heights)
        kept = np.flatnonzero(counts & (heights <= self._high))
        sensors = viewpoints.sensor_of_each_point()[kept] if viewpoints else np.zeros(len(kept), np.int32)
        heights, is_ground = heights[kept], is_ground[kept]
        return _Points(
            xyz.take(kept, axis=1), heights, sensors, is_ground, ~is_ground & (heights >= self._low)
        )

    def drops(self, points: _Points, sights: Sights, nearest: HostArray) -> tuple[HostArray, HostArray]:
        """How far each bearing is safe, and for those that have an edge a column of x, y, z and height."""
        if not self._settings.min_drop:
            return np.full_like(nearest, np.inf), np.empty((4, 0), np.float32)
        low, eyes = ~points.is_obstacle, self.offsets.repeat(c.BEARINGS, axis=1)
        low_sights, floor = Sights(sights.directions[low], sights.ranges[low]), self._geometry.floor
        edges, z, safe = find_drops(
            low_sights, points.xyz[2, low], nearest, eyes[2], floor, self._settings.min_drop
        )
        xy = eyes[:2] + np.tile(DIRECTIONS, self.offsets.shape[1]) * edges
        marks = np.vstack([xy, z + self._low, np.full_like(z, self._low)])
        return safe, marks.compress(edges < np.inf, axis=1)

    def cells_of(self, xyz: HostArray) -> HostArray:
        """−1 outside the grid."""
        side, to_grid = self._settings.side, np.array(self._geometry.to_grid, np.float32)[:, None]
        column, row = places = np.floor((xyz[:2] + to_grid) * np.float32(1 / self._settings.resolution))
        inside = ((places >= 0) & (places < side)).all(axis=0)
        return np.where(inside, row * side + column, -1).astype(np.intp)

    def thin(self, points: _Points) -> tuple[HostArray, HostArray]:
        """The first obstacle point of each voxel, and the first ground point of each cell."""
        cells, scale = self.cells_of(points.xyz), np.float32(self._settings.layers_per_metre)
        layers = np.minimum((points.heights - self._low) * scale, c.LAYERS - 1).astype(np.intp)
        obstacles, ground = (
            np.flatnonzero(kind & (cells >= 0)) for kind in (points.is_obstacle, points.is_ground)
        )
        return _firsts(obstacles, cells[obstacles] * c.LAYERS + layers[obstacles]), _firsts(
            ground, cells[ground]
        )

    def grid(self, free: HostArray, obstacles: HostArray, ground: HostArray) -> HostArray:
        side, is_free = self._settings.side, np.zeros(self._settings.side**2, bool)
        for own, offset in zip(free, self.offsets.T.tolist(), strict=True):
            bearings, ranges = _cells_from(
                *offset[:2], self._geometry.to_grid, side, self._settings.resolution
            )
            is_free |= ranges < own[bearings]
        is_free[self.cells_of(ground)] = True
        cells = np.where(is_free, np.int8(c.FREE), np.int8(c.UNKNOWN))
        cells[self.cells_of(obstacles)] = c.OCCUPIED
        return cells.reshape(side, side)

    def scan(self, points: _Points, marks: HostArray) -> HostArray:
        settings, (edges, first) = self._settings, ray_edges(self._settings.scan_rays)
        x, y = np.hstack([points.xyz[:2], marks[:2]]) + self._shift[:2]
        rays = (np.searchsorted(edges, pseudo_angle(x, y), "right") + first) % len(edges)
        is_obstacle = np.append(points.is_obstacle, np.ones(marks.shape[1], bool))
        nearest, farthest = Sights(rays, np.sqrt(x * x + y * y)).extents(is_obstacle, len(edges))
        is_clear = (farthest > 0) & (farthest >= np.float32(settings.clear_range))
        without = np.where(is_clear, np.float32("inf"), np.float32("nan"))
        return np.where(nearest < np.float32(settings.map_range), nearest, without)

    def in_map(self, columns: HostArray) -> HostArray:
        return np.column_stack([*(columns[:3] + self._shift), columns[3]])


def _firsts(points: HostArray, voxels: HostArray) -> HostArray:
    starts = np.flatnonzero(np.diff(voxels, prepend=-1))  # neighbours mostly share one, and sorting is slow
    return points[np.sort(starts[np.unique(voxels[starts], return_index=True)[1]])]


@functools.lru_cache(maxsize=8)  # on a robot's own frame, the sensors stay where they are
def _cells_from(x: float, y: float, to_grid: tuple[float, float], side: int, resolution: float) -> Sights:
    middles = (np.arange(side, dtype=np.float32) + np.float32(0.5)) * np.float32(resolution)
    along_x, along_y = (
        (middles - np.float32(to)) - np.float32(at) for to, at in zip(to_grid, (x, y), strict=True)
    )
    return from_sensor(np.tile(along_x, side), along_y.repeat(side), 0)
