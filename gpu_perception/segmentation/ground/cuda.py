"""Ground segmentation on the GPU."""

from ...frames import Cloud, Transform
from ...frames.views import cloud_view
from ...gpu.program import Kernel, Program
from ...labels import GROUND, NOT_GROUND
from ..results import run_for_results
from ..types import Segmentation, SegmenterSettings
from . import grid

_STEPS = (
    Kernel("clear_cells"),
    Kernel("find_lowest"),
    Kernel("find_upright"),
    Kernel("sweep", blocks=1),
    Kernel("fill_surface"),
    Kernel("label_points"),
)


class CudaGround:
    def __init__(self) -> None:
        self._program = Program("segmentation/ground/ground.cu", _STEPS, **grid.CONSTANTS)
        self._program.reserve(
            cells=grid.RINGS * grid.SECTORS, levels=grid.RINGS * grid.SECTORS, tops=grid.RINGS * grid.SECTORS
        )
        self._program.job.ground_label, self._program.job.other_label = GROUND, NOT_GROUND
        self._max_slope: float | None = None

    def segment(self, cloud: Cloud, transform: Transform | None, settings: SegmenterSettings) -> Segmentation:
        job, resident = self._program.job, cloud.to_device()
        job.cloud = cloud_view(resident, settings.min_range, transform)
        job.flat_thickness, job.upright_thickness = grid.thicknesses(settings.ground_thickness)
        if settings.max_slope != self._max_slope:
            job.outwards[:], job.sideways[:] = (rise.tolist() for rise in grid.rises(settings.max_slope))
            self._max_slope = settings.max_slope
        self._program.reserve(places=len(cloud))
        return run_for_results(self._program, cloud, settings)
