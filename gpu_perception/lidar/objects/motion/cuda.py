"""How clusters move, on the GPU. The keyframes stay there, and each object's history lies in its track."""

import numpy as np

from ....frames.views import viewpoints_view
from ....gpu.arrays import BYTE, address, allocate, start_upload
from ....gpu.columns import ColumnLayout
from ....gpu.program import Kernel, Program
from ....tracking.cuda import CudaTracker
from ....tracking.ids import IdCounter
from ....tracking.types import MOST_TRACKED, Tracks
from ..types import ObjectTrackSettings
from . import constants as c
from . import rules
from .keyframes import Keyframe
from .observation import Observation

_STEPS = (
    Kernel("prepare"),
    Kernel("project_points"),
    Kernel("find_free_ranges"),
    Kernel("collect_samples"),
    Kernel("measure_objects"),
    Kernel("update_objects", (True,)),
)
_PIXELS, _LINES = c.ROWS * c.COLUMNS, c.ROWS + c.COLUMNS
_CLUSTER = np.dtype([("box", np.float32, 7), ("size", np.int32)])
_RESULTS = ColumnLayout(  # as in update_objects
    ids=(np.int32,),
    velocities=(np.float32, 3),
    age=(np.float32,),
    velocity_stddev=(np.float32,),
    heading=(np.float32,),
    boxes=(np.float32, 7),
    moving=(np.bool_,),
)


class CudaMotion:
    def __init__(self) -> None:
        self._tracker = tracker = CudaTracker()
        self._program = program = Program(
            "lidar/objects/motion/motion.cu", _STEPS, **c.CONSTANTS, **rules.CONSTANTS
        )
        self._without_points = program.with_steps([Kernel("update_objects", (False,))])
        program.reserve(subjects=MOST_TRACKED, measurements=MOST_TRACKED)
        program.job.sightings = address(tracker.sightings)
        self._clusters = program.output("clusters", (MOST_TRACKED,), _CLUSTER, device=False)
        self._table = program.output("table", (MOST_TRACKED, _RESULTS.row_size), BYTE, device=False)

    def reset(self) -> None:
        self._tracker.reset()  # the histories end with the tracks

    def step(self, seen: Observation, settings: ObjectTrackSettings, counter: IdCounter) -> Tracks:
        # This frame's job is filled in and queued while the tracker's kernels run.
        self._tracker.step(seen.sightings, seen.moment, settings, counter, lambda: self._run(seen, settings))
        return Tracks(**_RESULTS.take(self._table, len(seen.boxes)))

    def _run(self, seen: Observation, settings: ObjectTrackSettings) -> None:
        job, count, (rotation, translation) = self._program.job, len(seen.boxes), seen.to_fixed
        self._clusters["box"][:count], self._clusters["size"][:count] = seen.boxes, seen.sizes
        job.tracks, job.count, job.remember_size = self._tracker.updated_tracks, count, settings.remember_size
        job.time, job.slowest = seen.moment.time, seen.slowest_speed
        job.rotation = rows = tuple(rotation.ravel().tolist())
        job.to_fixed = rows, tuple(translation.tolist()), seen.to_fixed.yaw
        if not seen.clusters.sweep:
            self._without_points.run()
            return

        xyz, cluster_of = start_upload(seen.clusters.sweep.xyz), start_upload(seen.clusters.labels)
        job.xyz, job.cluster_of, job.point_count = address(xyz), address(cluster_of), len(cluster_of)
        job.lacks_ground, job.seed = seen.lacks_ground, seen.keyframes.seed
        job.viewpoints = viewpoints_view(seen.clusters.sweep.sensors, seen.to_fixed)
        sensors = job.viewpoints.count or 1
        # Bare memory, which is quicker to get than arrays.
        ids, free, samples = (
            allocate(4 * size) for size in (count, sensors * (_PIXELS + 3), 3 * count * c.SAMPLES)
        )
        now = Keyframe(seen.moment.time, seen.origin, count, ids, free, samples, sensors)
        job.now, job.earlier_count = _view(now, now), len(seen.earlier)
        job.earlier = tuple([_view(then, now) for then in seen.earlier])
        self._program.reserve(winners=count * c.SAMPLES, nearest=sensors * _PIXELS, used=sensors * _LINES)
        self._program.run()
        seen.keyframes.offer(now, seen.earlier)


def _view(frame: Keyframe, now: Keyframe) -> tuple[object, ...]:
    """As the struct Keyframe."""
    arrays = frame.ids.ptr, (frame.free.ptr, frame.sensor_count), frame.samples.ptr
    return *arrays, frame.object_count, now.time - frame.time, frame.travel_to(now.origin)
