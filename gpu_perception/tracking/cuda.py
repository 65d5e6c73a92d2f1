"""Tracking on the GPU. The tracks stay there, and the kernels read and write the few boxes on the host."""

from collections.abc import Callable

import numpy as np

from ..gpu.arrays import HostArray, address, empty
from ..gpu.program import Kernel, Program
from . import sighting
from .ids import IdCounter
from .model import CONSTANTS
from .types import MOST_TRACKED, Moment, TrackSettings

_STEPS = (
    Kernel("prepare"),
    Kernel("limit_reaches"),
    Kernel("make_offers"),
    Kernel("accept_offers"),
    Kernel("find_merges"),
    Kernel("update_tracks", blocks=1),
)


class CudaTracker:
    def __init__(self) -> None:
        self._program = program = Program("tracking/tracking.cu", _STEPS, **CONSTANTS)
        seen_and_unseen = 2 * MOST_TRACKED
        program.reserve(
            tracks=seen_and_unseen, boxes=seen_and_unseen, offers=seen_and_unseen, matches=MOST_TRACKED
        )
        self.sightings = empty((MOST_TRACKED, sighting.COLUMNS), np.float64, device=False)
        program.job.sightings = address(self.sightings)
        self._ids = program.output("ids", (MOST_TRACKED,), np.int32, device=False)
        self._velocities = program.output("velocities", (MOST_TRACKED, 3), np.float64, device=False)

    @property
    def updated_tracks(self) -> int:
        """During a step, the address of the tracks that it writes. The first are the sightings'."""
        return self._program.job.boxes

    def reset(self) -> None:
        self._program.job.track_count = 0

    def step(
        self,
        sightings: HostArray,
        moment: Moment,
        settings: TrackSettings,
        counter: IdCounter,
        meanwhile: Callable[[], None] | None = None,
    ) -> tuple[HostArray, HostArray]:
        """The results last until the next step."""
        job, counters, count = self._program.job, self._program.counters, len(sightings)
        self.sightings[:count], job.box_count = sightings, count
        job.time, job.elapsed, job.next_id = moment.time, moment.elapsed, counter.next
        job.viewpoint = (True, moment.viewpoint) if moment.viewpoint else ()
        job.coast_time, job.max_tracks = settings.coast_time, settings.max_tracks
        try:
            self._program.run(meanwhile)
        finally:  # the tracks have moved on, even if `meanwhile` failed
            job.tracks, job.boxes, job.track_count = job.boxes, job.tracks, counters.tracks
            counter.advance(counters.born)
        return self._ids[:count], self._velocities[:count]
