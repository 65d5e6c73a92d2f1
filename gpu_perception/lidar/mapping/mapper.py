"""The mapping stage."""

import math
from typing import TYPE_CHECKING, Any

from ...core.errors import FrameError
from ...frames import Grid, LaserScan, Transform, as_cloud, as_transform
from ...frames.cloud import column_for
from ...gpu.arrays import HostArray
from ...gpu.stage import Stage, exclusive
from .geometry import Geometry
from .types import MapSettings, ObstacleMap
from .window import WindowMover

if TYPE_CHECKING:
    from . import cpu, cuda

_FLOOR_SAMPLES = 200
_FLOOR_STEP = 0.01  # metres a frame, so that one stray point cannot move the floor

_NO_HEIGHTS = (
    "the cloud has no field height, so low things count as obstacles, and high ones are measured from the "
    "sensor; map the segmenter's points, or in Python give heights="
)
_TILTED = (
    "the map's frame is tilted by more than 60° against the fixed frame, so nothing is remembered; "
    "set target_frame to a frame whose z is up, or in Python give mount="
)


class ObstacleMapper(Stage[MapSettings]):
    """A laser scan, an occupancy grid, and thinned obstacle and ground points, from labelled clouds."""

    settings_type = MapSettings

    def _set_up(self) -> None:
        if self.device == "cuda":
            from .cuda import CudaMapper

            self._backend: cuda.CudaMapper | cpu.CpuMapper = CudaMapper()
        else:
            from .cpu import CpuMapper

            self._backend = CpuMapper()
        self._mover = WindowMover()
        self._floor: float | None = None

    @exclusive
    def reset(self) -> None:
        """Forget all earlier clouds."""
        self._mover.reset()
        self._floor = None

    @exclusive
    def __call__(
        self,
        points: Any,
        labels: Any = None,
        transform: Any = None,
        *,
        heights: Any = None,
        time: float | None = None,
        mount: Any = None,
        open_rays: Any = None,
    ) -> ObstacleMap:
        """Map a `Cloud` or an (n, 3) or (n, 4) array.

        `labels` and `heights` are a segmentation's, and default to the cloud's fields `label` and `height`.
        `transform`, 4 × 4, leads to a frame whose z is up, and the results are in that.

        With `time`, in seconds, the mapper remembers. `transform` then leads to a fixed frame, and the
        results stay on the robot: in the cloud's frame, or in the one that `mount` leads to.
        `open_rays` are the ends of rays that hit nothing, as points in the cloud's frame.
        """
        cloud, settings = as_cloud(points), self.settings
        labels = column_for(cloud, "label", labels, "class ids")
        heights = column_for(cloud, "height", heights, "metres")
        for data in cloud, *filter(None, (labels, heights)):
            self._check_place(data.data)
        if len(cloud) and not labels:
            raise FrameError(
                "the cloud has no field label, so the ground is not known; "
                "map the segmenter's points, or in Python give labels="
            )
        self.warnings.set("heights", _NO_HEIGHTS if len(cloud) and not heights else None)

        to_map, pose = self._frames(as_transform(transform), as_transform(mount), time)
        rays = None if open_rays is None else as_cloud(open_rays)
        floor = self._floor if pose and settings.floor_height is None else settings.floor_height
        geometry = Geometry.of(cloud, rays, to_map, floor, settings)
        window = self._mover.move(geometry, pose, time or 0, settings)
        try:
            drawn = self._backend.map(cloud, labels, heights, geometry, window, settings)
        except BaseException:  # the window has moved, and the memory has not
            self._mover.reset()
            raise
        if pose and settings.floor_height is None and len(drawn.ground):
            self._learn_floor(drawn.ground, geometry)
        scan = LaserScan(
            drawn.ranges, -math.pi, 2 * math.pi / settings.scan_rays, range_max=settings.map_range
        )
        grid = Grid(drawn.cells, settings.resolution, geometry.corner)
        return ObstacleMap(scan, grid, drawn.points, drawn.ground, drawn.rays)

    def _learn_floor(self, ground: HostArray, geometry: Geometry) -> None:
        """From the nearest ground, so that a drop is known for one even where nothing else is in sight."""
        ground = ground[:: len(ground) // _FLOOR_SAMPLES + 1]
        x, y = ground[:, 0] - geometry.shift[0], ground[:, 1] - geometry.shift[1]
        _, _, z, height = ground[(x * x + y * y).argmin()].tolist()
        last = z - height if self._floor is None else self._floor
        self._floor = min(max(z - height, last - _FLOOR_STEP), last + _FLOOR_STEP)

    def _frames(
        self, transform: Transform | None, mount: Transform | None, time: float | None
    ) -> tuple[Transform | None, Transform | None]:
        """The transform to the map's frame, and that frame's pose if it is to be remembered."""
        if time is None or transform is None:
            return mount or transform, None
        if not math.isfinite(time):
            raise FrameError(f"time must be a finite number of seconds, not {time}")
        pose = mount.inverse().then(transform) if mount else transform
        is_upright = pose.rotation[2, 2] > 0.5
        self.warnings.set("tilt", None if is_upright else _TILTED)
        return mount, pose if is_upright else None
