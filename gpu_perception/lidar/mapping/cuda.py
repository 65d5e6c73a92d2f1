"""Mapping on the GPU."""

import numpy as np

from ...frames import Cloud, Column
from ...frames.cloud import beside
from ...frames.views import cloud_view, column_view, label_set, viewpoints_view
from ...gpu.arrays import HostArray, address, start_download, start_upload, to_device, to_host
from ...gpu.program import Kernel, Program
from . import constants as c
from .geometry import DIRECTIONS, Geometry, scan_rays
from .types import Drawn, MapSettings
from .window import Window

_STEPS = (
    Kernel("clear_map"),
    Kernel("enter_points"),
    Kernel("find_drops"),
    Kernel("review_marks"),
    Kernel("choose_points"),
    Kernel("update_cells"),
    Kernel("write_points"),
    Kernel("draw_map"),
)
_AS_THEY_ARE = (
    "layers_per_metre",
    "resolution",
    "side",
    "block_side",
    "map_range",
    "clear_range",
    "clear_cells",
    "min_drop",
    "edge_depth",
    "mark_width",
)


class CudaMapper:
    def __init__(self) -> None:
        self._program = Program("lidar/mapping/mapping.cu", _STEPS, **c.CONSTANTS)
        self._program.reserve(kept_by_block=self._program.blocks, old_marks=0, old_cells=0)
        self._directions = to_device(DIRECTIONS)
        self._program.job.directions = address(self._directions)
        self._settings: MapSettings | None = None
        self._sensors = self._expected_rows = 0

    def map(
        self,
        cloud: Cloud,
        labels: Column | None,
        heights: Column | None,
        geometry: Geometry,
        window: Window,
        settings: MapSettings,
    ) -> Drawn:
        program, job, resident = self._program, self._program.job, cloud.start_upload()
        columns = beside(labels, cloud, resident), beside(heights, cloud, resident)
        open_rays = start_upload(geometry.open_rays) if len(geometry.open_rays) else None
        if settings is not self._settings:
            self._apply(settings)
        if len(geometry.sensors.ends) > self._sensors:
            self._make_room_for(len(geometry.sensors.ends))
        job.cloud = cloud_view(resident, settings.min_range, geometry.transform)
        job.labels, job.heights = map(column_view, columns)
        job.viewpoints = viewpoints_view(geometry.sensors)
        job.open_rays, job.open_ray_count = (
            None if open_rays is None else address(open_rays),
            len(geometry.open_rays),
        )
        job.shift, job.to_grid, job.floor, job.plane = (
            geometry.shift,
            geometry.to_grid,
            geometry.floor,
            geometry.plane,
        )
        job.window = (*(sum(rows, ()) for rows in window[:3]), *window[3:])

        job.old_mark_count = 0 if window.is_new else program.counters.marks
        items, cells = len(cloud) + job.old_mark_count, job.side**2
        program.reserve(voxel_of=items, fates=items, marks=items, spans=len(cloud), cells=cells)
        block = program.output("grid", (cells + 4 * job.ray_count,), np.int8, device=False)
        job.ranges = job.grid + cells
        rows = program.output("rows", (items + cells, 4), np.float32, device=True)

        def meanwhile() -> tuple[HostArray, HostArray, HostArray]:
            # The rows' number changes little, and a second wait takes longer than the copy.
            found = start_download(rows[: self._expected_rows])
            return found, block[:cells].reshape(job.side, job.side), block[cells:].view(np.float32)

        found, grid, ranges = program.run(meanwhile)
        program.swap("marks", "old_marks")
        program.swap("cells", "old_cells")

        obstacles, ground = divmod(program.counters.kept, 2**32)
        count = obstacles + ground
        found = found if count <= len(found) else to_host(rows[:count])
        self._expected_rows = count * 9 // 8
        rays = program.counters.returns + job.open_ray_count
        return Drawn(ranges, grid, found[:obstacles], found[obstacles:count], rays)

    def _make_room_for(self, sensors: int) -> None:
        bearings, pixels = sensors * c.BEARINGS, sensors * c.ROWS * c.COLUMNS
        self._program.reserve(
            bearings=bearings,
            rings=c.RINGS * bearings,
            floor_rings=c.RINGS // 32 * bearings,
            found_drops=bearings,
            drops=bearings,
            free_ranges=bearings,
            raw_pixels=pixels,
            pixels=pixels,
        )
        self._sensors = sensors

    def _apply(self, settings: MapSettings) -> None:
        job, cells, rays = self._program.job, settings.side**2, scan_rays(settings.scan_rays)
        job.ground_labels = label_set(settings.ground_labels)
        job.ego_box = bool(settings.ego_box), settings.ego_box
        job.low, job.high = settings.min_obstacle_height, settings.max_obstacle_height
        job.cells_per_metre, job.blocks_across = 1 / settings.resolution, settings.blocks + 2
        for name in _AS_THEY_ARE:
            setattr(job, name, getattr(settings, name))
        self._rays = to_device(rays.edges), to_device(rays.directions)
        job.ray_edges, job.ray_directions = map(address, self._rays)
        job.ray_count, job.first_ray = settings.scan_rays, rays.first
        self._program.reserve(
            voxels=(c.LAYERS + 1) * cells,
            blocks=job.blocks_across**2,
            is_taken=cells,
            has_ground=cells,
            has_obstacle=cells,
            rays=job.ray_count,
            remembered=job.ray_count,
        )
        self._program.clear("voxels")
        self._settings = settings
