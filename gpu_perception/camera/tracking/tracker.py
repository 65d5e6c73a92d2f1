"""The tracker for boxes in pictures."""

from typing import TYPE_CHECKING

import numpy as np

from ...gpu.arrays import HostArray, to_host
from ...gpu.stage import exclusive
from ...tracking import sighting
from ...tracking.tracker import Tracker, padded, placed
from ...tracking.types import Tracks, TrackSettings
from ..detection import Detections
from .pan import Pan

if TYPE_CHECKING:
    from ...tracking import cpu, cuda

_PERSON_HEIGHT = 1.7  # metres; a pose's box stands for that, which gives the scale of its motion


class PoseTracker(Tracker[TrackSettings]):
    """Follows poses, or any other detections."""

    settings_type = TrackSettings

    def _set_up(self) -> None:
        super()._set_up()
        self._pan = Pan()
        if self.device == "cuda":
            from ...tracking.cuda import CudaTracker

            self._backend: cuda.CudaTracker | cpu.CpuTracker = CudaTracker()
        else:
            from ...tracking.cpu import CpuTracker

            self._backend = CpuTracker()

    def _forget(self) -> None:
        self._backend.reset()
        self._pan = Pan()

    @exclusive
    def __call__(self, poses: Detections, time: float) -> Tracks:
        """`time` is in seconds."""
        settings, count = self.settings, len(poses)
        sightings = _sightings(to_host(poses.boxes), to_host(poses.classes))[: settings.max_tracks]
        with self.id_counter.lock:
            moment = self._advance_to(time)
            panning = self._pan.follow(sightings, time, moment.elapsed)
            ids, velocities = self._backend.step(sightings, moment, settings, self.id_counter)
        self._pan.note(sightings, ids, velocities[:, :2], time)
        velocities = (velocities[:, :2] + panning).astype(np.float32)
        tracks = Tracks(padded(ids, count, -1), padded(velocities, count, 0))
        return placed(tracks, like=poses.boxes)


def _sightings(corners: HostArray, classes: HostArray) -> HostArray:
    """Flat boxes, in pixels."""
    sightings, (left, top, right, bottom) = np.zeros((len(corners), sighting.COLUMNS)), corners.T
    width, height = right - left, bottom - top
    sightings[:, sighting.X], sightings[:, sighting.Y] = left + width / 2, top + height / 2
    sightings[:, sighting.LENGTH], sightings[:, sighting.WIDTH] = width, height
    sightings[:, sighting.CLASS] = classes
    sightings[:, sighting.SCALE] = np.maximum(np.maximum(width, height), 1) / _PERSON_HEIGHT
    return sightings
