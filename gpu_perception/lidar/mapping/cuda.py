"""Mapping on the GPU."""

import numpy as np

from ...frames import Cloud, Column
from ...frames.cloud import beside
from ...frames.views import cloud_view, column_view, label_set, viewpoints_view
from ...gpu.arrays import HostArray, address, start_download, to_device, to_host
from ...gpu.program import Kernel, Program
from . import constants as c
from .geometry import DIRECTIONS, Geometry, ray_edges
from .types import MapSettings

_STEPS = (
    Kernel("clear_map"),
    Kernel("enter_points"),
    Kernel("find_drops", blocks=16),
    Kernel("count_points"),
    Kernel("write_points"),
    Kernel("write_map"),
)


class CudaMapper:
    def __init__(self) -> None:
        self._program = Program("lidar/mapping/mapping.cu", _STEPS, **c.CONSTANTS)
        self._program.reserve(kept_by_block=self._program.blocks)
        self._directions = to_device(DIRECTIONS)
        self._program.job.directions = address(self._directions)
        self._settings: MapSettings | None = None
        self._expected_rows = 0

    def map(
        self,
        cloud: Cloud,
        labels: Column | None,
        heights: Column | None,
        geometry: Geometry,
        settings: MapSettings,
    ) -> tuple[HostArray, HostArray, HostArray, HostArray]:
        """The scan's ranges, the grid's cells, and the obstacle and ground points."""
        program, job, resident = self._program, self._program.job, cloud.start_upload()
        columns = beside(labels, cloud, resident), beside(heights, cloud, resident)
        if settings is not self._settings:
            self._apply(settings)
        job.cloud = cloud_view(resident, settings.min_range, geometry.transform)
        job.labels, job.heights = map(column_view, columns)
        job.viewpoints = viewpoints_view(geometry.sensors)
        job.shift, job.to_grid, job.floor = geometry.shift, geometry.to_grid, geometry.floor

        bearings = (job.viewpoints.count or 1) * c.BEARINGS
        program.reserve(
            voxel_of=len(cloud),
            bearings=bearings,
            rings=c.RINGS * bearings,
            drops=bearings,
            free_ranges=bearings,
        )
        ranges = program.output("ranges", (job.ray_count,), np.float32, device=False)
        cells = program.output("cells", (job.side, job.side), np.int8, device=False)
        rows = program.output("rows", (len(cloud) + bearings, 4), np.float32, device=True)
        # Their number is not known yet, but it changes little, and a second wait takes longer than the copy.
        first_rows = program.run(meanwhile=lambda: start_download(rows[: self._expected_rows]))
        obstacles, ground = divmod(program.counters.kept, 2**32)
        count = obstacles + ground
        found, self._expected_rows = (
            first_rows if count <= len(first_rows) else to_host(rows[:count]),
            count * 5 // 4,
        )
        return ranges, cells, found[:obstacles], found[obstacles:count]

    def _apply(self, settings: MapSettings) -> None:
        job, cells = self._program.job, settings.side**2
        job.ground_labels = label_set(settings.ground_labels)
        job.ego_box = bool(settings.ego_box), settings.ego_box
        job.low, job.high = settings.min_obstacle_height, settings.max_obstacle_height
        job.layers_per_metre, job.side = settings.layers_per_metre, settings.side
        job.resolution, job.cells_per_metre = settings.resolution, 1 / settings.resolution
        job.map_range, job.clear_range, job.min_drop = (
            settings.map_range,
            settings.clear_range,
            settings.min_drop,
        )
        edges, job.first_ray = ray_edges(settings.scan_rays)
        self._ray_edges = to_device(edges)
        job.ray_edges, job.ray_count = address(self._ray_edges), len(edges)
        self._program.reserve(
            voxels=(c.LAYERS + 1) * cells, has_obstacle=cells, has_ground=cells, rays=len(edges)
        )
        self._settings = settings
