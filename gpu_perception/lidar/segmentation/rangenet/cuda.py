"""RangeNet++ on the GPU."""

import dataclasses
import operator

import numpy as np

from ....frames import Cloud
from ....frames.views import cloud_view, column_view
from ....gpu.arrays import address, to_device
from ....gpu.program import Kernel, Program
from ....inference import DeviceNetwork
from ..results import WITHOUT_HEIGHTS, run_for_results
from ..types import Segmentation, SegmenterSettings
from .folder import ModelFolder
from .intensity import Intensity
from .projection import Projection
from .statistics import DIM, MAX_METRES, InputStatistics

_read_statistics = operator.attrgetter(*InputStatistics._fields)


class CudaRangeNet:
    def __init__(self, network: DeviceNetwork, folder: ModelFolder, projection: Projection) -> None:
        knn = folder.knn
        self._program = Program(
            "lidar/segmentation/rangenet/rangenet.cu",
            [
                Kernel("clear_pixels"),
                Kernel("project_points"),
                Kernel("fill_input"),
                network,
                Kernel("choose_classes"),
                Kernel("label_points"),
            ],
            KNN=knn.knn if knn else 1,
            SEARCH=knn.search if knn else 1,
        )
        self._program.reserve(nearest=projection.pixels, pixels=projection.pixels)
        job = self._program.job
        projection.fill(job.projection)
        job.means, job.stds = folder.means, folder.stds
        job.max_metres, job.dim = MAX_METRES, DIM
        job.input, job.output = address(network.input), address(network.outputs[0])
        self._class_labels = to_device(np.array(folder.class_labels, np.uint32))
        job.class_labels, job.class_count = address(self._class_labels), len(self._class_labels)
        if knn:
            self._weights = to_device(knn.weights)
            job.weights, job.reach = address(self._weights), knn.reach

    def segment(
        self,
        cloud: Cloud,
        intensity: Intensity,
        settings: SegmenterSettings,
        probabilities: bool,
        on_device: bool,
    ) -> tuple[Segmentation, InputStatistics]:
        program, job = self._program, self._program.job
        job.cloud = cloud_view(cloud, settings.min_range)
        job.intensity, job.intensity_scale = column_view(intensity.column(cloud)), intensity.scale
        program.reserve(pixel_of=len(cloud))
        job.probabilities = None
        shape = len(cloud), job.class_count
        table = program.output("probabilities", shape, np.float32, on_device) if probabilities else None
        segmentation = run_for_results(program, len(cloud), settings, on_device, WITHOUT_HEIGHTS)
        if probabilities:
            segmentation = dataclasses.replace(segmentation, probabilities=table)
        return segmentation, InputStatistics(*_read_statistics(program.counters))
