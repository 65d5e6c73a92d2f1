"""Odometry on the GPU. The patches stay there; a scan's extraction and its first alignment are one graph."""

from collections.abc import Sequence

import numpy as np

from ...frames import Cloud
from ...frames.views import cloud_view, times_view, viewpoints_view
from ...gpu.arrays import HostArray, empty
from ...gpu.program import THREADS, Kernel, Program
from . import constants as c
from .types import ROWS, Alignment, Guess, Keyframe, Scan

_IDENTITY = np.eye(4)
_SAMPLE_BLOCKS = c.SAMPLES // THREADS
_EXTRACTION = (
    Kernel("take_samples", blocks=_SAMPLE_BLOCKS),
    Kernel("enter_samples", blocks=_SAMPLE_BLOCKS),
    *(Kernel("fit_cells", (level,), blocks=_SAMPLE_BLOCKS) for level in range(c.LEVELS)),
    Kernel("sort_patches", blocks=2 * _SAMPLE_BLOCKS),
)
_ALIGNMENT = (
    Kernel("start_alignment", blocks=_SAMPLE_BLOCKS),
    *(
        kernel
        for iteration in range(0, c.ITERATIONS, c.ITERATIONS_A_MATCH)
        for kernel in (Kernel("match_patches"), Kernel("refine_pose", (iteration,), blocks=1))
    ),
    Kernel("write_rows", blocks=1),
)


class CudaOdometry:
    def __init__(self) -> None:
        self._first = program = Program("lidar/odometry/odometry.cu", _EXTRACTION + _ALIGNMENT, **c.CONSTANTS)
        self._again = self._next = program.with_steps(_ALIGNMENT)
        self._deskewing = program.with_steps([Kernel("deskew_points")])
        self._job, most, table = program.job, c.MOST_PATCHES, 2 * c.SAMPLES * c.LEVELS
        program.reserve(samples=c.SAMPLES, keys=table, sums=table, used=c.SAMPLES * c.LEVELS)
        program.clear("keys", "sums")
        program.reserve(found=most, found_keys=most, scan=most, nearest=most, map=c.ENOUGH_PATCHES + most)
        program.reserve(slots=c.KEYFRAMES + 1, patches=(c.KEYFRAMES + 1) * most)
        self._rows = program.output("rows", (ROWS, most), np.float32, device=False)

        # Views, since ctypes takes each number by itself.
        self._guess = np.frombuffer(self._job.guess, np.float32).reshape(3, 4)
        self._sweep = np.frombuffer(self._job.sweep, np.float32)
        self._pose = np.frombuffer(program.counters.pose, np.float32).reshape(3, 4)
        self._moments = np.frombuffer(program.counters.moments)
        self._hessian = np.frombuffer(program.counters.hessian).reshape(6, 6)
        self._keyframes = np.frombuffer(self._job.keyframes, "i4, i4, (3, 4)f4, (6,)f4")

    def load(self, scan: Scan, slot: int) -> None:
        self._scan, self._resident, self._next = scan, scan.cloud.start_upload(), self._first
        job, ego_box = self._job, scan.settings.ego_box
        job.cloud = cloud_view(self._resident, scan.settings.min_range, scan.to_target if ego_box else None)
        job.viewpoints, job.times = (
            viewpoints_view(scan.cloud.viewpoints),
            times_view(self._resident, scan.times),
        )
        job.ego_box, job.slot = (bool(ego_box), ego_box), slot
        job.to_target = tuple(scan.to_target.translation.tolist())

    def set_map(self, keyframes: Sequence[Keyframe]) -> None:
        start = 0
        for i, (slot, size, pose, sweep) in enumerate(keyframes):
            self._keyframes[i] = slot, start, pose[:3], sweep
            start += size
        self._job.keyframe_count, self._job.map_size, self._job.map_has_changed = len(keyframes), start, True

    def align(self, guess: Guess, sweep: HostArray) -> Alignment:
        job, body, scan = self._job, guess.without, self._first.counters.scan
        self._guess[:], self._sweep[:] = guess.pose[:3], sweep
        job.reach, job.turn = guess.reach, guess.turn
        job.without = (tuple(body.centre), tuple(body.normal), body.radius, body.half_depth) if body else ()
        self._next.run()
        self._next, job.map_has_changed = self._again, False
        pose = _IDENTITY.copy()
        pose[:3] = self._pose
        return Alignment(pose, self._rows[:, : scan.size], scan.cell, self._moments.tolist(), self._hessian)

    def deskewed(self, sweep: HostArray, at_stamp: float) -> Cloud:
        """The scan as it was `at_stamp`, a share of the sweep."""
        job, data = self._job, self._resident.data
        copy = empty(data.shape, data.dtype, device=True)
        copy[:] = data
        cloud = self._resident.with_data(copy)
        job.cloud, job.times = (
            cloud_view(cloud, self._scan.settings.min_range),
            times_view(cloud, self._scan.times),
        )
        self._sweep[:], job.at_stamp = sweep, at_stamp
        self._deskewing.run()
        return cloud if self._scan.cloud.on_device else cloud.to_host()
