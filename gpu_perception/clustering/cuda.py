"""Clustering on the GPU."""

import numpy as np

from ..frames import Cloud, Column
from ..frames.views import cloud_view, column_view, label_set
from ..gpu.program import Kernel, Program
from .types import Clusters, ClusterSettings

_TOUCHING, _FORWARD = 13, 62  # neighbours, as in link.cuh
_MERGE_PASSES = 5  # each makes sorted runs 32 times longer, and 32⁵ exceeds MAX_POINTS
_TABLE_COLUMNS = 13  # words for each cluster, as in write_table

_STEPS = (
    Kernel("clear_slots"),
    Kernel("hash_points"),
    Kernel("make_cells"),
    Kernel("fill_cells"),
    Kernel("link_cells", (0, _TOUCHING)),
    Kernel("link_cells", (_TOUCHING, _FORWARD)),
    Kernel("tile_crowded_cells"),
    Kernel("link_crowded_cells"),
    Kernel("sum_components"),
    Kernel("select_components"),
    *(Kernel("merge_runs", (number,)) for number in range(_MERGE_PASSES)),
    Kernel("number_clusters"),
    Kernel("label_points"),
    Kernel("write_table"),
)


class CudaClusterer:
    def __init__(self) -> None:
        self._program = Program("clustering/clustering.cu", _STEPS)

    def cluster(self, cloud: Cloud, labels: Column | None, settings: ClusterSettings) -> Clusters:
        program, job, count = self._program, self._program.job, len(cloud)
        resident = cloud.to_device()
        if labels:
            labels = labels._replace(data=resident.data) if labels.data is cloud.data else labels.to_device()

        job.cloud = cloud_view(resident, settings.min_range)
        job.labels = column_view(labels)
        job.skipped = label_set(settings.ground_labels if labels and settings.skip_ground else ())
        job.tolerance = settings.tolerance
        job.cells_per_metre = settings.cells_per_metre
        job.min_points, job.max_points = settings.size_limits
        job.slot_count = 1 << (2 * count).bit_length()
        self._reserve(count, most_clusters=count // job.min_points)
        cluster_of = program.output("cluster_of", (count,), np.int32, cloud.on_device)
        program.run()

        m = program.counters.clusters
        table = program.scratch("table")[: 4 * _TABLE_COLUMNS * m]
        table = (table.copy() if cloud.on_device else table.get()).view(np.float32)
        return Clusters(
            labels=cluster_of,
            sizes=table[:m].view(np.int32),
            classes=table[m : 2 * m].view(np.uint32),
            scores=table[2 * m : 3 * m],
            centroids=table[3 * m : 6 * m].reshape(m, 3),
            boxes=table[6 * m :].reshape(m, 7),
            oversized=program.counters.oversized,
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
            table=_TABLE_COLUMNS * most_clusters,
        )
