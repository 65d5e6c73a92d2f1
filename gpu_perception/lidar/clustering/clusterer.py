"""The clustering stage."""

from typing import TYPE_CHECKING, Any

from ...core.errors import FrameError
from ...frames import Cloud, Column, as_cloud, as_transform
from ...frames.cloud import column_for
from ...gpu.stage import Stage, exclusive
from .types import Clusters, ClusterSettings
from .whole.parting import as_zones

if TYPE_CHECKING:
    from . import cpu, cuda


class EuclideanClusterer(Stage[ClusterSettings]):
    """The partition of PCL's EuclideanClusterExtraction, with the same ids on every run and device.

    That is with the default settings. Others make whole objects of it; see the package whole.
    """

    settings_type = ClusterSettings

    def _set_up(self) -> None:
        if self.device == "cuda":
            from .cuda import CudaClusterer

            self._backend: cuda.CudaClusterer | cpu.CpuClusterer = CudaClusterer()
        else:
            from .cpu import CpuClusterer

            self._backend = CpuClusterer()

    @exclusive
    def __call__(
        self,
        points: Any,
        labels: Any = None,
        transform: Any = None,
        *,
        heights: Any = None,
        boxes_on_host: bool = False,
        movers: Any = (),
    ) -> Clusters:
        """Cluster a `Cloud` or an (n, 3) or (n, 4) array.

        `labels` and `heights` are a segmentation's, and default to the cloud's fields `label` and `height`.
        `transform`, 4 × 4, leads to a frame whose z is up. Crops, centroids and boxes are in that frame.
        With `boxes_on_host`, only the points' `labels` follow a cloud that is on the GPU.
        `movers` are boxes from `ObjectTracker.movers`: what is in one is parted from anything much larger.
        """
        cloud, settings = as_cloud(points), self.settings
        self._check_place(cloud.data)
        columns = column_for(cloud, "label", labels, "class ids"), self._heights(cloud, heights, settings)
        for column in filter(None, columns):
            self._check_place(column.data)
        to_target = cloud.transform_from_sensor(as_transform(transform))
        zones = as_zones(movers, to_target)
        return self._backend.cluster(cloud, *columns, to_target, zones, settings, boxes_on_host)

    def _heights(self, cloud: Cloud, given: Any, settings: ClusterSettings) -> Column | None:
        """None unless they are used. Only a crop cannot do without them."""
        crops = settings.min_height_above_ground is not None or settings.max_height_above_ground is not None
        if settings.is_plain and not crops:
            return None
        column = column_for(cloud, "height", given, "metres")
        if crops and not column and len(cloud):
            raise FrameError(
                "a crop by the height above the ground needs the segmenter's heights, but the cloud has no "
                "field height; cluster the segmenter's points, or in Python give heights="
            )
        return column
