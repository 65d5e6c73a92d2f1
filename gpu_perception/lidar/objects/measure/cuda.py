"""Measuring on the GPU, where the keyframes stay."""

import numpy as np

from ....frames import Transform
from ....frames.views import viewpoints_view
from ....gpu.arrays import HostArray, address, allocate, start_upload
from ....gpu.program import Kernel, Program
from ....tracking.types import MOST_TRACKED
from ...clustering import Clusters
from . import constants as c
from .keyframes import Keyframe, Keyframes
from .types import COLUMNS, SUBJECT, Measurements

_STEPS = "prepare", "project_points", "find_free_ranges", "collect_samples", "measure_objects"
_PIXELS = c.ROWS * c.COLUMNS


class CudaMeasurer:
    def __init__(self) -> None:
        self._program = program = Program(
            "lidar/objects/measure/measure.cu", [*map(Kernel, _STEPS)], **c.CONSTANTS
        )
        program.reserve(subjects=MOST_TRACKED)
        self._subjects = program.output("given", (MOST_TRACKED,), SUBJECT, device=False)
        self._table = program.output("measurements", (MOST_TRACKED, COLUMNS), np.float32, device=False)

    def measure(
        self, clusters: Clusters, subjects: HostArray, to_fixed: Transform, keyframes: Keyframes
    ) -> Measurements:
        assert clusters.sweep
        job, count = self._program.job, len(subjects)
        xyz, cluster_of = start_upload(clusters.sweep.xyz), start_upload(clusters.labels)
        job.xyz, job.cluster_of, job.point_count = address(xyz), address(cluster_of), len(cluster_of)
        job.rotation, job.seed = tuple(to_fixed.rotation.ravel().tolist()), keyframes.seed
        job.viewpoints, self._subjects[:count] = viewpoints_view(clusters.sweep.sensors, to_fixed), subjects
        sensors = job.viewpoints.count or 1
        # Bare memory, which is quicker to get than arrays.
        ids, free, samples = (
            allocate(4 * size) for size in (count, sensors * (_PIXELS + 3), 3 * count * c.SAMPLES)
        )
        now = Keyframe(keyframes.time, keyframes.origin, count, ids, free, samples, sensors)
        job.now, job.earlier_count = _view(now, now), len(keyframes.earlier)
        job.earlier = tuple([_view(then, now) for then in keyframes.earlier])
        self._program.reserve(winners=count * c.SAMPLES, nearest=sensors * _PIXELS, used=sensors * c.ROWS)
        self._program.run()
        keyframes.offer(now)
        return Measurements.of(self._table[:count].T)


def _view(frame: Keyframe, now: Keyframe) -> tuple[object, ...]:
    """As the struct Keyframe."""
    arrays = frame.ids.ptr, (frame.free.ptr, frame.sensor_count), frame.samples.ptr
    return *arrays, frame.object_count, now.time - frame.time, frame.travel_to(now.origin)
