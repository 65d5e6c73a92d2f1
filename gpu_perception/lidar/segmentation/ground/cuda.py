"""Ground segmentation on the GPU."""

import dataclasses
from collections.abc import Callable

import numpy as np

from ....frames import Cloud, Transform
from ....frames.labels import GROUND, NOT_GROUND, UNDERGROUND
from ....frames.views import cloud_view, viewpoints_view
from ....gpu.arrays import address, empty
from ....gpu.program import Kernel, Program
from ..results import WITH_HEIGHTS, run_for_results
from ..types import Segmentation, SegmenterSettings
from . import constants as c
from .assumptions import Findings
from .cells import flat_span
from .vote import tilt_step

_CELLS = c.RINGS * c.SECTORS
_STEPS = (
    Kernel("clear_grid"),
    Kernel("locate_points"),
    Kernel("find_lowest"),
    Kernel("find_tops"),
    Kernel("pick_samples", blocks=c.WEDGES),
    Kernel("vote_for_tilt", blocks=(2 * c.TILTS + 1) ** 2),
    Kernel("fit_plane", blocks=1),
    Kernel("subtract_plane", blocks=c.RINGS),
    Kernel("sweep", blocks=1),
    Kernel("cut_narrow_rises", blocks=c.RINGS),
    Kernel("spare_ramps", blocks=c.SECTORS),
    Kernel("measure_heights"),
    Kernel("label_points"),
)


class CudaGround:
    """Clouds must be on the device."""

    def __init__(self) -> None:
        self._program = Program("lidar/segmentation/ground/ground.cu", _STEPS, **c.CONSTANTS)
        self._program.reserve(
            cells=_CELLS,
            voters=c.WEDGES * c.VOTERS,
            uprights=c.WEDGES * c.PATCHES,
            candidates=_CELLS,
            grades=_CELLS,
            swept=_CELLS,
            levels=_CELLS,
            surface=_CELLS,
            spreads=_CELLS,
            thicknesses=_CELLS,
            seen=-(-c.RINGS // 32) * c.SECTORS,
            covered=_CELLS * c.COLUMNS,
        )
        job = self._program.job
        job.ground_label, job.other_label, job.underground_label = GROUND, NOT_GROUND, UNDERGROUND
        self._settings: SegmenterSettings | None = None

    def segment(
        self,
        cloud: Cloud,
        transform: Transform | None,
        floor: float | None,
        settings: SegmenterSettings,
        on_device: bool,
    ) -> tuple[Segmentation, Findings]:
        self._prepare(cloud, transform, floor, settings)
        return run_for_results(self._program, len(cloud), settings, on_device, WITH_HEIGHTS), self._findings()

    def measure(
        self,
        cloud: Cloud,
        transform: Transform | None,
        floor: float | None,
        settings: SegmenterSettings,
        on_device: bool,
        label: Callable[[], Segmentation],
    ) -> tuple[Segmentation, Findings]:
        """Add the heights to what `label` gives. They are found meanwhile, since that takes few cores."""
        self._prepare(cloud, transform, floor, settings)
        heights, results = empty((len(cloud),), np.float32, on_device), self._program.job.results
        results.labels, results.heights = None, address(heights)
        return dataclasses.replace(self._program.run_beside(label), heights=heights), self._findings()

    def _prepare(
        self, cloud: Cloud, transform: Transform | None, floor: float | None, settings: SegmenterSettings
    ) -> None:
        job = self._program.job
        job.cloud = cloud_view(cloud, settings.min_range, transform)
        job.viewpoints = viewpoints_view(cloud.viewpoints, transform)
        if settings is not self._settings:
            self._settings = settings
            job.flat_span = flat_span(settings.ground_thickness)
            job.max_slope, job.tilt_step = settings.max_slope, tilt_step(settings.max_slope)
            job.thickness = settings.ground_thickness
        job.floor, job.floor_is_known = floor or 0, floor is not None
        sensors = job.viewpoints.count or 1
        self._program.reserve(points=len(cloud), highest=sensors * c.ELEVATIONS * c.SECTORS)

    def _findings(self) -> Findings:
        counters = self._program.counters
        points = counters.points
        seen = counters.inliers, counters.seen.height, counters.seen_level, counters.on_floor
        return Findings(points.valid, points.nearby, points.around_z_axis, counters.underground, *seen)
