"""Clustering on the GPU."""

import numpy as np

from ..frames import Cloud, Column, Transform
from ..frames.views import cloud_view, column_view, label_set
from ..gpu.arrays import BYTE, address, to_device
from ..gpu.program import Kernel, Program
from ..gpu.table import Table
from .boxes import CONSTANTS, DIRECTIONS
from .types import Clusters, ClusterSettings

_FACES, _TOUCHING, _FORWARD = 3, 13, 62  # so many neighbours of link.cuh
_STRIPES = 8 * 32  # as in job.cuh
_MERGE_PASSES = 3  # each makes sorted runs 256 times longer, and 256³ is MAX_POINTS
_TABLE = Table(  # as in write_table
    sizes=(np.int32,),
    classes=(np.uint32,),
    scores=(np.float32,),
    centroids=(np.float32, 3),
    boxes=(np.float32, 7),
)

_STEPS = (
    Kernel("clear_scratch"),
    Kernel("hash_points"),
    Kernel("make_cells"),
    Kernel("fill_cells"),
    Kernel("link_cells", (0, _FACES)),
    Kernel("flatten"),
    Kernel("link_cells", (_FACES, _TOUCHING)),
    Kernel("flatten"),
    Kernel("link_cells", (_TOUCHING, _FORWARD)),
    Kernel("tile_crowded_cells"),
    Kernel("link_crowded_cells"),
    Kernel("sum_components"),
    Kernel("select_components"),
    *(Kernel("merge_runs", (number,)) for number in range(_MERGE_PASSES)),
    Kernel("number_clusters"),
    Kernel("label_points"),
    Kernel("fit_yaws"),
    Kernel("measure_clusters"),
    Kernel("write_table"),
)


def _on_device(column: Column | None, cloud: Cloud, resident: Cloud) -> Column | None:
    """A field of the cloud has been uploaded with it."""
    if not column:
        return None
    return column._replace(data=resident.data) if column.data is cloud.data else column.to_device()


class CudaClusterer:
    def __init__(self) -> None:
        self._program = Program("clustering/clustering.cu", _STEPS, **CONSTANTS)
        self._directions = to_device(DIRECTIONS)
        self._program.job.directions = address(self._directions)
        self._program.reserve(stripes=_STRIPES)
        self._settings: ClusterSettings | None = None

    def cluster(
        self,
        cloud: Cloud,
        labels: Column | None,
        heights: Column | None,
        transform: Transform | None,
        settings: ClusterSettings,
        boxes_on_host: bool,
    ) -> Clusters:
        program, job, count = self._program, self._program.job, len(cloud)
        resident = cloud.to_device()
        labels, heights = _on_device(labels, cloud, resident), _on_device(heights, cloud, resident)

        job.cloud = cloud_view(resident, settings.min_range, transform)
        job.shift = tuple(transform.translation.tolist()) if transform else (0, 0, 0)
        job.labels, job.heights = column_view(labels), column_view(heights)
        job.skipped = label_set(settings.skipped_labels if labels else ())
        if settings is not self._settings:
            self._apply(settings)
        job.slot_count = 1 << (2 * count).bit_length()
        most_clusters = count // job.min_points
        self._reserve(count, most_clusters)
        cluster_of = program.output("cluster_of", (count,), np.int32, cloud.on_device)
        table = program.output(
            "table", (most_clusters, _TABLE.row_size), BYTE, cloud.on_device and not boxes_on_host
        )
        program.run()
        columns = _TABLE.read(table, program.counters.clusters)
        return Clusters(labels=cluster_of, oversized=program.counters.oversized, **columns)

    def _apply(self, settings: ClusterSettings) -> None:
        self._settings, job = settings, self._program.job
        job.tolerance, job.cells_per_metre = settings.tolerance, settings.cells_per_metre
        job.min_points, job.max_points = settings.size_limits
        job.split_by_label, job.use_height = settings.split_by_label, settings.use_height
        job.crop = (
            settings.max_range,
            settings.heights,
            settings.heights_above_ground,
            bool(settings.ego_box),
            settings.ego_box,
        )

    def _reserve(self, count: int, most_clusters: int) -> None:
        self._program.reserve(
            slots=self._program.job.slot_count,
            places=count,
            cells=count,
            parents=count,
            points=count,
            spare_points=count,
            crowded=count,
            tiles=count,
            keys=2 * most_clusters,
            clusters=most_clusters,
        )
