"""Clustering on the GPU."""

import numpy as np

from ...frames import Cloud, Column, Transform
from ...frames.cloud import beside
from ...frames.views import cloud_view, column_view, label_set
from ...gpu import pinned
from ...gpu.arrays import BYTE, address, to_device, to_host
from ...gpu.columns import ColumnLayout
from ...gpu.program import Kernel, Program
from .boxes import CONSTANTS, DIRECTIONS
from .types import Clusters, ClusterSettings, Sweep
from .whole import constants as whole
from .whole.fragments import AXES
from .whole.parting import Zone

_FACES, _TOUCHING, _FORWARD = 3, 13, 62  # so many neighbours of link.cuh
_STRIPES = 8 * 32  # as in job.cuh
_MERGE_PASSES = 3  # each makes sorted runs 256 times longer, and 256³ is MAX_POINTS
_RESULTS = ColumnLayout(  # as in write_table
    sizes=(np.int32,),
    classes=(np.uint32,),
    scores=(np.float32,),
    centroids=(np.float32, 3),
    boxes=(np.float32, 7),
    parted=(np.int32,),
)

_FIND_COMPONENTS = (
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
)
_MAKE_WHOLE = (
    Kernel("list_fragments"),
    Kernel("measure_fragments", (0,)),
    Kernel("judge_fragments"),
    Kernel("part_points"),
    Kernel("restart_fragments"),
    Kernel("measure_fragments", (1,)),
    *(
        step
        for number in range(whole.ROUNDS)
        for step in (Kernel("list_parts", (number,)), Kernel("choose_hosts", (number,)), Kernel("join_hosts"))
    ),
    Kernel("select_fragments"),
)
_DESCRIBE = (
    *(Kernel("merge_runs", (number,)) for number in range(_MERGE_PASSES)),
    Kernel("number_clusters"),
    Kernel("label_points"),
    Kernel("fit_yaws"),
    Kernel("measure_clusters"),
    Kernel("write_table"),
)


class CudaClusterer:
    def __init__(self) -> None:
        plain_steps = *_FIND_COMPONENTS, Kernel("select_components"), *_DESCRIBE
        self._program = Program("lidar/clustering/clustering.cu", plain_steps, **CONSTANTS, **whole.CONSTANTS)
        self._whole_program = self._program.with_steps((*_FIND_COMPONENTS, *_MAKE_WHOLE, *_DESCRIBE))
        self._directions, self._axes = to_device(DIRECTIONS), to_device(AXES)
        self._program.job.directions, self._program.job.axes = address(self._directions), address(self._axes)
        self._program.reserve(stripes=_STRIPES, nearest_obstacles=whole.SHADOW_SECTORS)
        self._zones = self._program.output("given_zones", (whole.MOST_MOVERS, 7), np.float32, device=False)
        self._program.reserve(zones=whole.MOST_MOVERS)
        self._settings: ClusterSettings | None = None

    def cluster(
        self,
        cloud: Cloud,
        labels: Column | None,
        heights: Column | None,
        transform: Transform | None,
        zones: list[Zone],
        settings: ClusterSettings,
        boxes_on_host: bool,
    ) -> Clusters:
        program, job, count = self._program, self._program.job, len(cloud)
        resident = cloud.start_upload()
        columns = beside(labels, cloud, resident), beside(heights, cloud, resident)

        job.cloud = cloud_view(resident, settings.min_range, transform)
        job.labels, job.heights = map(column_view, columns)
        job.skipped = label_set(settings.skipped_labels if labels else ())
        if settings is not self._settings:
            self._apply(settings)
        job.shift = job.crop.shift = tuple(transform.translation.tolist()) if transform else (0, 0, 0)
        job.slot_count = 1 << (2 * count).bit_length()
        if zones:
            self._zones[: len(zones)] = zones
        job.zone_count, job.whole = len(zones), bool(zones) or not settings.is_plain
        job.first_component = len(zones) + whole.TILES**2 * settings.cut_structure
        most_clusters = count // (
            min(job.min_points, whole.FEWEST_POINTS) if job.growth_range else job.min_points
        )
        self._reserve(count, most_clusters)
        xyz = program.output("sweep", (3, count), np.float32, device=True)
        cluster_of = program.output("cluster_of", (count,), np.int32, cloud.on_device)
        table = program.output(
            "table", (most_clusters, _RESULTS.row_size), BYTE, cloud.on_device and not boxes_on_host
        )
        (self._whole_program if job.whole else program).run()
        found = _RESULTS.take(table, program.counters.clusters)
        if pinned.is_scarce() and not cloud.on_device:  # results are being kept, and must not fill the GPU
            xyz = to_host(xyz)
        sensors = cloud.viewpoints and cloud.viewpoints.turned(transform)
        shadows = np.frombuffer(program.counters.shadows, np.float32).copy()
        viewpoint = transform.translation if transform else np.zeros(3)
        sweep = Sweep(xyz, viewpoint, found.pop("parted"), shadows, sensors)
        return Clusters(labels=cluster_of, oversized=program.counters.oversized, **found).with_sweep(sweep)

    def _apply(self, settings: ClusterSettings) -> None:
        self._settings, job = settings, self._program.job
        job.tolerance, job.cells_per_metre = settings.tolerance, settings.cells_per_metre
        job.min_points, job.max_points = settings.size_limits
        job.split_by_label, job.use_height = settings.split_by_label, settings.use_height
        job.growth_range, job.join_gap = settings.growth_range, settings.join_gap
        job.ego_radius, job.extend_to_ground = settings.ego_radius, settings.extend_to_ground
        job.cut_structure = settings.cut_structure
        job.min_size, job.max_size = settings.extent_limits
        job.crop = (
            settings.max_range,
            settings.heights,
            settings.heights_above_ground,
            (bool(settings.ego_box), settings.ego_box),
        )

    def _reserve(self, count: int, most_clusters: int) -> None:
        most_cells = count + whole.MOST_MOVERS + whole.TILES**2
        if self._program.job.whole:
            self._program.reserve(fragments=most_cells, parts=count, hosts=count)
        self._program.reserve(
            slots=self._program.job.slot_count,
            places=count,
            cells=most_cells,
            parents=count,
            points=count,
            spare_points=count,
            crowded=count,
            tiles=count,
            keys=2 * most_clusters,
            clusters=most_clusters,
        )
