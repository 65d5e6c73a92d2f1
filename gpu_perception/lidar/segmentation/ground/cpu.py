"""Ground segmentation on the CPU: the counterpart of ground.cu."""

import dataclasses
from collections.abc import Callable

import numpy as np

from ....frames import Cloud, Transform
from ....frames.cloud import valid_points
from ....frames.labels import GROUND, NOT_GROUND, UNDERGROUND
from ....gpu.arrays import HostArray
from ..results import spread_results
from ..types import Segmentation, SegmenterSettings
from . import constants as c
from .assumptions import Findings, too_many_underground
from .cells import Cells, Points, fill_cells, flat_span, locate, seen_from
from .labels import on_the_ground, under_the_ground
from .plane import Plane, count_on_floor, find_plane, with_known_floor
from .surface import find_surface
from .vote import pick_samples, tilt_step


class CpuGround:
    def segment(
        self,
        cloud: Cloud,
        transform: Transform | None,
        floor: float | None,
        settings: SegmenterSettings,
        _on_device: bool,
    ) -> tuple[Segmentation, Findings]:
        valid, labels, heights, findings = _segment(cloud, transform, floor, settings)
        return _with_heights(spread_results(valid, labels, 1, settings), heights), findings

    def measure(
        self,
        cloud: Cloud,
        transform: Transform | None,
        floor: float | None,
        settings: SegmenterSettings,
        _on_device: bool,
        label: Callable[[], Segmentation],
    ) -> tuple[Segmentation, Findings]:
        """Add the heights to what `label` gives."""
        *_, heights, findings = _segment(cloud, transform, floor, settings)
        return _with_heights(label(), heights), findings


def _with_heights(segmentation: Segmentation, of_valid_points: HostArray) -> Segmentation:
    heights = np.full(len(segmentation.valid), np.nan, np.float32)
    heights[segmentation.valid] = of_valid_points
    return dataclasses.replace(segmentation, heights=heights)


def _segment(
    cloud: Cloud, transform: Transform | None, floor: float | None, settings: SegmenterSettings
) -> tuple[HostArray, HostArray, HostArray, Findings]:
    """Which points are valid, and their labels and heights."""
    xyz = cloud.xyz_from_sensor()
    valid = valid_points(xyz, settings.min_range)
    xyz = xyz if valid.all() else xyz.compress(valid, axis=1)
    np.clip(xyz, -c.FARTHEST, c.FARTHEST, out=xyz)
    points = locate(*(transform.rotate(xyz) if transform else xyz))
    if viewpoints := cloud.viewpoints:
        points = seen_from(
            points, viewpoints.turned(transform).offsets, viewpoints.sensor_of_each_point()[valid]
        )
    cells = fill_cells(points, flat_span(settings.ground_thickness), floor, settings.max_slope)

    samples = pick_samples(cells)
    seen = find_plane(samples, tilt_step(settings.max_slope))
    plane = seen if floor is None else with_known_floor(seen, floor)

    heights, ground, underground = _classify(points, cells, plane, floor is not None, settings)
    findings = _findings(points, underground, seen, count_on_floor(samples, floor or 0))
    labels = np.array([NOT_GROUND, GROUND], np.uint32).take(ground)
    labels[underground] = (
        NOT_GROUND if too_many_underground(findings.underground, len(labels)) else UNDERGROUND
    )
    return valid, labels, heights, findings


def _classify(
    points: Points, cells: Cells, plane: Plane | None, is_known: bool, settings: SegmenterSettings
) -> tuple[HostArray, HostArray, HostArray]:
    """Each point's height, whether it is low enough to be ground, and whether it is too low."""
    if not plane:
        none = np.zeros(len(points.z), bool)
        return np.full_like(points.z, np.nan), none, none
    surface, thickness = find_surface(cells, plane, is_known, settings)
    heights = (points.z - plane.at(points.x, points.y)) - surface.ravel()[points.cells]
    ground = on_the_ground(points, heights, cells, thickness, settings.ground_thickness)
    return heights, ground, under_the_ground(points, heights)


def _findings(points: Points, underground: HostArray, seen: Plane | None, on_floor: int) -> Findings:
    return Findings(
        valid=len(points.z),
        nearby=int(np.count_nonzero(points.ranges < c.NEARBY)),
        around_z_axis=int(np.count_nonzero(points.z > c.OPTICAL_SLOPE * points.ranges)),
        underground=int(np.count_nonzero(underground)),
        inliers=seen.inliers if seen else 0,
        seen_height=seen.height if seen else 0,
        seen_level=bool(seen and not seen.is_steeper(c.FLOOR_TILT)),
        on_floor=on_floor,
    )
