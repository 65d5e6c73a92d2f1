"""The trackers for clusters and for poses."""

import math
from typing import Any

import numpy as np

from ..clustering import Clusters
from ..errors import FrameError
from ..frames import as_transform
from ..gpu.arrays import Array, HostArray, on_device, to_device, to_host
from ..pose import Poses
from ..stage import Configurable
from .boxes import BoxTracker
from .types import Tracks, TrackSettings

_PERSON_HEIGHT = 1.7  # metres; a pose's box stands for that, which gives the scale of its motion


class _Tracker(Configurable[TrackSettings]):
    settings_type = TrackSettings

    def __init__(self, *args: Any, **settings: Any) -> None:
        super().__init__(*args, **settings)
        self._boxes = BoxTracker()

    def reset(self) -> None:
        """Forget all tracks. This happens by itself when time jumps back."""
        self._boxes.reset()

    def _track(
        self, boxes: HostArray, classes: Array, scales: HostArray, viewpoint: HostArray | None, time: float
    ) -> tuple[HostArray, HostArray]:
        if not math.isfinite(time):
            raise FrameError(f"time must be finite seconds, not {time}")
        ids, velocities = np.full(len(boxes), -1, np.int32), np.zeros((len(boxes), 3))
        best = slice(self.settings.max_tracks)
        ids[best], velocities[best] = self._boxes.step(
            boxes[best], to_host(classes)[best], scales[best], viewpoint, time, self.settings
        )
        return ids, velocities


class ObjectTracker(_Tracker):
    def __call__(self, clusters: Clusters, time: float, transform: Any = None) -> Tracks:
        """`time` is in seconds. `transform`, 4 × 4, leads from the boxes' frame to a fixed one, such as odom.

        With it, velocities are over ground; they are along the axes of the boxes' frame either way.
        """
        boxes, to_fixed = to_host(clusters.boxes).astype(np.float64), as_transform(transform)
        if to_fixed:
            boxes[:, :3] = boxes[:, :3] @ to_fixed.rotation.T + to_fixed.translation
            boxes[:, 6] += math.atan2(to_fixed.rotation[1, 0], to_fixed.rotation[0, 0])
        viewpoint = to_fixed.translation if to_fixed else np.zeros(3)
        ids, velocities = self._track(boxes, clusters.classes, np.ones(len(boxes)), viewpoint, time)
        return _tracks(ids, velocities @ to_fixed.rotation if to_fixed else velocities, like=clusters.boxes)


class PoseTracker(_Tracker):
    def __call__(self, poses: Poses, time: float) -> Tracks:
        """`time` is in seconds."""
        corners, boxes = to_host(poses.boxes), np.zeros((len(poses), 7))
        boxes[:, :2], boxes[:, 3:5] = (corners[:, :2] + corners[:, 2:]) / 2, corners[:, 2:] - corners[:, :2]
        scales = boxes[:, 3:5].max(axis=1, initial=1) / _PERSON_HEIGHT
        ids, velocities = self._track(boxes, poses.classes, scales, None, time)
        return _tracks(ids, velocities[:, :2], like=poses.boxes)


def _tracks(ids: HostArray, velocities: HostArray, like: Array) -> Tracks:
    arrays = ids, velocities.astype(np.float32)
    return Tracks(*(map(to_device, arrays) if on_device(like) else arrays))
