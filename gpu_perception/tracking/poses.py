"""The tracker for poses."""

import numpy as np

from ..gpu.arrays import to_host
from ..pose import Poses
from .tracker import Tracker, padded, placed
from .types import Tracks, TrackSettings

_PERSON_HEIGHT = 1.7  # metres; a pose's box stands for that, which gives the scale of its motion


class PoseTracker(Tracker[TrackSettings]):
    settings_type = TrackSettings

    def __call__(self, poses: Poses, time: float) -> Tracks:
        """`time` is in seconds."""
        corners, sightings = to_host(poses.boxes), np.zeros((len(poses), 9))
        sizes = corners[:, 2:] - corners[:, :2]
        sightings[:, :2], sightings[:, 3:5] = corners[:, :2] + sizes / 2, sizes
        sightings[:, 7] = to_host(poses.classes)
        sightings[:, 8] = sizes.max(axis=1, initial=1) / _PERSON_HEIGHT
        settings, count = self.settings, len(poses)
        with self._lock, self.id_counter.lock:
            moment = self._advance_to(time)
            ids, velocities = self._backend.step(
                sightings[: settings.max_tracks], moment, settings, self.id_counter
            )
            tracks = Tracks(padded(ids, count, -1), padded(velocities[:, :2].astype(np.float32), count, 0))
        return placed(tracks, like=poses.boxes)
