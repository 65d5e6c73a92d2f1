"""The clustering stage."""

from typing import Any

from ..errors import FrameError
from ..frames import Cloud, Column, as_cloud, as_transform
from ..gpu.arrays import as_array, on_device
from ..stage import Stage, backend
from .types import Clusters, ClusterSettings


class EuclideanClusterer(Stage[ClusterSettings]):
    """The partition of PCL's EuclideanClusterExtraction, with the same ids on every run and device."""

    settings_type = ClusterSettings

    def _set_up(self) -> None:
        self._backend = backend(__package__, self.device, "Clusterer")()

    def __call__(
        self, points: Any, labels: Any = None, transform: Any = None, *, boxes_on_host: bool = False
    ) -> Clusters:
        """Cluster a `Cloud` or an (n, 3) or (n, 4) array. `labels` default to the cloud's `label` field.

        `transform`, 4 × 4, leads to a frame whose z is up. Crops, centroids and boxes are in that frame.
        With `boxes_on_host`, only the points' `labels` follow a cloud that is on the GPU.
        """
        cloud = as_cloud(points)
        self._check_place(cloud.on_device)
        column = self._label_column(cloud, labels)
        with self._lock:
            return self._backend.cluster(cloud, column, as_transform(transform), self.settings, boxes_on_host)

    def _label_column(self, cloud: Cloud, labels: Any) -> Column | None:
        if labels is None:
            return cloud.column("label") if cloud.has("label") else None
        labels = as_array(labels, "labels")
        self._check_place(on_device(labels))
        if labels.shape != (len(cloud),):
            raise FrameError(f"labels must have the shape ({len(cloud)},), one a point, not {labels.shape}")
        if labels.dtype.kind not in "iuf":
            raise FrameError(f"labels must be class ids, not {labels.dtype}")
        return Column.of(labels)
