"""Merging on the GPU."""

import functools
import itertools
from typing import Any

import numpy as np

from ...frames import Camera, Column
from ...frames.camera import Size
from ...frames.viewpoints import MOST_VIEWPOINTS
from ...frames.views import cloud_view, column_view, times_view
from ...gpu.arrays import Array, address, allocate, empty, to_device, wait
from ...gpu.program import Module
from ...gpu.source import structs
from ...gpu.uploads import Upload
from . import constants as c
from .sensors import DepthImage, Lidar, Sensor, undistorted_rays
from .types import MergeSettings

_SOURCE = "lidar/merging/merging.cu"
_STRUCTS = structs(_SOURCE)
_PLACED, _TIME = 16, 4  # bytes a point


class CudaMerger:
    def __init__(self) -> None:
        self._module = Module(_SOURCE, **c.CONSTANTS)
        self._nearest = empty((c.ROWS * c.COLUMNS,), np.int32, device=True)
        self._kept_by_block = empty((self._module.blocks,), np.int32, device=True)
        self._kept_ends = empty((MOST_VIEWPOINTS,), np.int32, device=False)
        self._rays = functools.lru_cache(maxsize=MOST_VIEWPOINTS)(_resident_rays)

    def merge(self, sensors: list[Sensor], columns: int, settings: MergeSettings) -> tuple[Array, list[int]]:
        """The points' table, and the index behind each sensor's last."""
        ends = tuple(itertools.accumulate(sensor.point_count for sensor in sensors))
        if not ends:
            return empty((0, columns), np.float32, device=True), []
        placed = allocate(ends[-1] * (_PLACED + _TIME))
        times = placed.ptr + ends[-1] * _PLACED
        ego_box = bool(settings.ego_box), settings.ego_box
        payloads = [_bytes_of(sensor.source) for sensor in sensors]
        uploads = [Upload(column.data, is_alone=len(sensors) == 1) for column in payloads]
        try:
            for sensor, start, column, upload in zip(sensors, (0, *ends), payloads, uploads, strict=False):
                poses = tuple(sensor.poses.ravel().tolist())
                common = _STRUCTS["Sensor"](poses, sensor.is_deskewed, *sensor.span, ego_box)
                common.placed, common.times = placed.ptr + start * _PLACED, times + start * _TIME
                upload.queue()
                if isinstance(sensor.source, Lidar):
                    self._place_returns(common, sensor.source, upload.resident, settings)
                else:
                    self._place_pixels(common, sensor.source, column._replace(data=upload.resident), settings)
            rows = self._write_rows(sensors, ends, columns, placed.ptr, times)
        finally:
            wait()
        kept_ends = self._kept_ends[: len(ends)].tolist()
        return rows[: kept_ends[-1]], kept_ends

    def _place_returns(self, sensor: Any, lidar: Lidar, data: Array, settings: MergeSettings) -> None:
        cloud = lidar.cloud.uploaded_as(data)
        view = _STRUCTS["Lidar"](cloud_view(cloud, settings.min_range), nearest=address(self._nearest))
        view.cloud.centre = 0, 0, 0  # even of a cloud that was merged before
        if cloud.intensity_name:
            view.intensities = column_view(cloud.column(cloud.intensity_name))
        view.times = times_view(cloud, lidar.times)
        if lidar.snow_range:
            view.snow_range = lidar.snow_range
            self._module.launch("clear_ranges", self._nearest)
            self._module.launch("project_returns", view.cloud, self._nearest)
        self._module.launch("place_returns", sensor, view)

    def _place_pixels(self, sensor: Any, image: DepthImage, depths: Column, settings: MergeSettings) -> None:
        size = image.depths.shape
        view = _STRUCTS["DepthImage"](column_view(depths), *size, image.metres, image.pinhole)
        if image.is_distorted:
            view.rays = address(self._rays(image.camera, size))
        view.stride, view.drop_flying_pixels = settings.depth_stride, settings.drop_flying_pixels
        view.speckle_radius = image.speckle_radius if settings.drop_speckles else 0
        view.min_range, view.max_depth = settings.min_range, settings.max_depth
        self._module.launch("place_pixels", sensor, view)

    def _write_rows(
        self, sensors: list[Sensor], ends: tuple[int, ...], columns: int, placed: int, times: int
    ) -> Array:
        rows = empty((ends[-1], columns), np.float32, device=True)
        places = tuple(part for sensor in sensors for part in sensor.viewpoint.tolist())
        table = _STRUCTS["Table"](
            viewpoints=(len(ends), ends, places),
            numbers=tuple(sensor.number for sensor in sensors),
            placed=placed,
            times=times,
            columns=columns,
            count=ends[-1],
            kept_by_block=address(self._kept_by_block),
            rows=address(rows),
            kept_ends=address(self._kept_ends),
        )
        self._module.launch("count_points", table)
        self._module.launch("write_rows", table)
        return rows


def _bytes_of(source: Lidar | DepthImage) -> Column:
    """A column whose data is all that must be uploaded."""
    return source.cloud.column("x") if isinstance(source, Lidar) else Column.of(source.depths.reshape(-1))


def _resident_rays(camera: Camera, size: Size) -> Array:
    return to_device(undistorted_rays(camera, size))
