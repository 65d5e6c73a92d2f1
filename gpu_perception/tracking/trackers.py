"""The trackers for clusters and for poses."""

import math
from typing import Any

import numpy as np

from ..clustering import Clusters
from ..errors import FrameError
from ..frames import as_transform
from ..gpu.arrays import Array, HostArray, on_device, to_device, to_host
from ..pose import Poses
from ..stage import Stage, backend
from .types import Moment, Tracks, TrackSettings

_PERSON_HEIGHT = 1.7  # metres; a pose's box stands for that, which gives the scale of its motion


class _Tracker(Stage[TrackSettings]):
    settings_type = TrackSettings

    def _set_up(self) -> None:
        self._backend = backend(__package__, self.device, "Tracker")()
        self._time = -math.inf

    def reset(self) -> None:
        """Forget all tracks. This happens by itself when time jumps back."""
        self._backend.reset()

    def _track(
        self, sightings: HostArray, time: float, viewpoint: tuple[float, float] | None = None
    ) -> tuple[HostArray, HostArray]:
        """Ids and velocities. A sighting is a box of seven numbers, its class, and its units in a metre."""
        if not math.isfinite(time):
            raise FrameError(f"time must be finite seconds, not {time}")
        ids, velocities = np.full(len(sightings), -1, np.int32), np.zeros((len(sightings), 3), np.float32)
        settings = self.settings
        best = slice(settings.max_tracks)
        with self._lock:
            if time < self._time:
                self.reset()
            moment, self._time = Moment(time, min(time - self._time, 1e6), viewpoint), time
            ids[best], velocities[best] = self._backend.step(sightings[best], moment, settings)
        return ids, velocities


class ObjectTracker(_Tracker):
    def __call__(self, clusters: Clusters, time: float, transform: Any = None) -> Tracks:
        """`time` is in seconds. `transform`, 4 × 4, leads from the boxes' frame to a fixed one, such as odom.

        With it, velocities are over ground; they are along the axes of the boxes' frame either way.
        """
        sightings, to_fixed = np.ones((len(clusters), 9)), as_transform(transform)
        sightings[:, :7], sightings[:, 7] = to_host(clusters.boxes), to_host(clusters.classes)
        if not to_fixed:
            return _tracks(*self._track(sightings, time, (0, 0)), like=clusters.boxes)
        rotation, translation = to_fixed
        sightings[:, :3] = sightings[:, :3] @ rotation.T + translation
        sightings[:, 6] += math.atan2(rotation[1, 0], rotation[0, 0])
        ids, velocities = self._track(sightings, time, (translation[0], translation[1]))
        return _tracks(ids, (velocities @ rotation).astype(np.float32), like=clusters.boxes)


class PoseTracker(_Tracker):
    def __call__(self, poses: Poses, time: float) -> Tracks:
        """`time` is in seconds."""
        corners, sightings = to_host(poses.boxes), np.zeros((len(poses), 9))
        sizes = corners[:, 2:] - corners[:, :2]
        sightings[:, :2], sightings[:, 3:5] = corners[:, :2] + sizes / 2, sizes
        sightings[:, 7] = to_host(poses.classes)
        sightings[:, 8] = sizes.max(axis=1, initial=1) / _PERSON_HEIGHT
        ids, velocities = self._track(sightings, time)
        return _tracks(ids, velocities[:, :2].copy(), like=poses.boxes)


def _tracks(ids: HostArray, velocities: HostArray, like: Array) -> Tracks:
    return Tracks(to_device(ids), to_device(velocities)) if on_device(like) else Tracks(ids, velocities)
