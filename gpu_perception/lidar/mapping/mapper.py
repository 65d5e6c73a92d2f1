"""The mapping stage."""

import math
from typing import TYPE_CHECKING, Any

from ...core.errors import FrameError
from ...frames import Grid, LaserScan, as_cloud, as_transform
from ...frames.cloud import column_for
from ...gpu.stage import Stage, exclusive
from .geometry import Geometry
from .types import MapSettings, ObstacleMap

if TYPE_CHECKING:
    from . import cpu, cuda

_NO_HEIGHTS = (
    "the cloud has no field height, so low things count as obstacles, and high ones are measured from the "
    "sensor; map the segmenter's points, or in Python give heights="
)


class ObstacleMapper(Stage[MapSettings]):
    """A laser scan, an occupancy grid, and thinned obstacle and ground points, from one labelled cloud."""

    settings_type = MapSettings

    def _set_up(self) -> None:
        if self.device == "cuda":
            from .cuda import CudaMapper

            self._backend: cuda.CudaMapper | cpu.CpuMapper = CudaMapper()
        else:
            from .cpu import CpuMapper

            self._backend = CpuMapper()

    @exclusive
    def __call__(
        self, points: Any, labels: Any = None, transform: Any = None, *, heights: Any = None
    ) -> ObstacleMap:
        """Map a `Cloud` or an (n, 3) or (n, 4) array.

        `labels` and `heights` are a segmentation's, and default to the cloud's fields `label` and `height`.
        `transform`, 4 × 4, leads to a frame whose z is up.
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

        geometry = Geometry.of(cloud, as_transform(transform), settings)
        ranges, cells, obstacles, ground = self._backend.map(cloud, labels, heights, geometry, settings)
        scan = LaserScan(ranges, -math.pi, 2 * math.pi / len(ranges), range_max=settings.map_range)
        return ObstacleMap(scan, Grid(cells, settings.resolution, geometry.corner), obstacles, ground)
