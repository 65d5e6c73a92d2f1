"""Tracks a scan's clusters in one graph. The keyframes stay on the GPU, the table of tracks on the host."""

import numpy as np

from ...frames.views import viewpoints_view
from ...gpu import source
from ...gpu.arrays import HostArray, address, allocate, start_upload, to_host
from ...gpu.program import Kernel, Program, SideBySide, Step
from ...tracking import IdCounter, Tracks, model
from ...tracking.table import TrackTable
from ...tracking.types import MOST_TRACKED
from ..clustering.whole.constants import SHADOW_SECTORS
from . import motion
from .defines import CONSTANTS
from .measure import constants as c
from .measure.keyframes import Keyframe, Keyframes
from .measure.types import COLUMNS, SUBJECT
from .scan import Findings, Scan

_FILE = "lidar/objects/tracker.cu"
_STEPS: tuple[Step, ...] = (
    Kernel("prepare"),
    SideBySide(
        [
            Kernel("predict", blocks=1),
            Kernel("offer_boxes"),
            Kernel("assign_tracks", blocks=1),
            Kernel("draw_lots"),
        ],
        [Kernel("project_points"), Kernel("find_free_ranges")],
    ),
    *map(Kernel, ("collect_samples", "measure_objects", "update_tracks", "hand_over")),
)
_PIXELS = c.ROWS * c.COLUMNS
_MOST_KEPT = 2 * MOST_TRACKED  # the seen and the unseen


class CudaTracking:
    def __init__(self, table: TrackTable, keyframes: Keyframes) -> None:
        self._table, self._keyframes, structs = table, keyframes, source.structs(_FILE)
        self._program = program = Program(_FILE, _STEPS, **CONSTANTS)
        assert table.rows.shape[1] * table.rows.itemsize == program.job.item_sizes["table"]
        program.reserve(shadows=SHADOW_SECTORS)

        def on_host(member: str, shape: tuple[int, ...], dtype: type | np.dtype[np.void]) -> HostArray:
            return program.output(member, shape, dtype, device=False)

        self._given = on_host("given", (MOST_TRACKED,), np.dtype(structs["Cluster"]))
        self._shadows = on_host("given_shadows", (SHADOW_SECTORS,), np.float32)
        self._rows = on_host("table", (_MOST_KEPT, table.rows.shape[1]), np.float64)
        self._results = on_host("host_results", (MOST_TRACKED,), np.dtype(structs["Result"]))
        self._subjects = on_host("host_subjects", (MOST_TRACKED,), SUBJECT)
        self._measurements = on_host("measurements", (MOST_TRACKED, COLUMNS), np.float32)

    def track(self, scan: Scan, counter: IdCounter) -> tuple[Tracks, Findings | None]:
        """The findings last until the next call."""
        program, job, count, old = self._program, self._program.job, len(scan.boxes), len(self._table.rows)
        assert scan.clusters.sweep
        xyz, cluster_of = start_upload(scan.clusters.sweep.xyz), start_upload(scan.clusters.labels)
        job.xyz, job.cluster_of, job.point_count = address(xyz), address(cluster_of), len(cluster_of)
        given = self._given[:count]
        given["box"], given["label"], given["parted"] = (
            scan.boxes,
            scan.classes,
            to_host(scan.clusters.sweep.parted)[:count],
        )
        self._shadows[:], job.old_count = scan.view.shadows, old
        if self._table.rows.base is not self._rows:
            self._rows[:old] = self._table.rows
        now = self._describe(scan)
        program.reserve(
            **dict.fromkeys(("clusters", "pairs", "bodies", "subjects", "found", "results"), count)
        )
        program.reserve(old=old, alive=old, offers=old, boxes=old + count, tracks=old + count)
        program.reserve(
            winners=count * c.SAMPLES, nearest=now.sensor_count * _PIXELS, used=now.sensor_count * c.ROWS
        )
        job.first_id = counter.next
        program.run()

        counter.advance(program.counters.born)
        self._table.rows = self._rows[: count + program.counters.unseen]
        self._keyframes.offer(now)
        results = self._results[:count]
        ids, velocities, moving, *others = (results[name].copy() for name in results.dtype.names or ())
        findings = Findings(
            self._measurements[:count, -4:].T, self._subjects["axis"][:count], given["parted"]
        )
        return Tracks(ids, velocities, moving > 0, *others), findings

    def _describe(self, scan: Scan) -> Keyframe:
        """Fills in the moment, the place and the keyframes. Returns the new one."""
        job, view, keyframes, (time, elapsed) = self._program.job, scan.view, self._keyframes, scan.moment
        assert scan.clusters.sweep
        velocity = keyframes.look_back(time, view.origin)
        job.robot_velocity, job.slowest = (velocity.real, velocity.imag), motion.slowest_speed(abs(velocity))
        job.time, job.alive_since, job.is_in_time = (
            time,
            time - scan.settings.coast_time,
            elapsed < model.SLOWEST_FRAME,
        )
        job.max_tracks, job.remember_size = scan.settings.max_tracks, scan.settings.remember_size
        job.rotation = job.to_fixed = tuple(view.transform.rotation.ravel().tolist())
        job.shift, job.turn = tuple(view.transform.translation.tolist()), (view.turn.real, view.turn.imag)
        job.sensor, job.origin = tuple(view.sensor[:2].tolist()), tuple(view.origin[:2])
        job.viewpoints, job.seed = (
            viewpoints_view(scan.clusters.sweep.sensors, view.transform),
            keyframes.seed,
        )

        count, sensors = len(scan.boxes), job.viewpoints.count or 1
        # Bare memory, which is quicker to get than arrays.
        ids, free, samples = (
            allocate(4 * size) for size in (count, sensors * (_PIXELS + 3), 3 * count * c.SAMPLES)
        )
        now = Keyframe(keyframes.time, keyframes.origin, count, ids, free, samples, sensors)
        job.now, job.earlier_count = _view(now, now), len(keyframes.earlier)
        job.earlier = tuple([_view(then, now) for then in keyframes.earlier])
        return now


def _view(frame: Keyframe, now: Keyframe) -> tuple[object, ...]:
    """As the struct Keyframe."""
    arrays = frame.ids.ptr, (frame.free.ptr, frame.sensor_count), frame.samples.ptr
    return *arrays, frame.object_count, now.time - frame.time, frame.travel_to(now.origin)
