"""The tracker for clusters."""

import dataclasses
from typing import TYPE_CHECKING, Any

import numpy as np

from ...frames import Transform, as_transform
from ...gpu.arrays import HostArray, to_host
from ...gpu.stage import exclusive
from ...tracking import model, sighting
from ...tracking.tracker import Tracker, padded, placed
from ...tracking.types import Tracks
from ..clustering import Clusters
from ..clustering.types import Box
from .motion import Keyframes, Observation
from .types import ObjectTrackSettings
from .walkers import Walkers

if TYPE_CHECKING:
    from .motion import cpu, cuda

_UNMOVED = Transform.identity()


class ObjectTracker(Tracker[ObjectTrackSettings]):
    """Boxes tell which object is which (tracking/cpu.py), and points how it moves (motion/measurement.py)."""

    settings_type = ObjectTrackSettings

    def _set_up(self) -> None:
        super()._set_up()
        if self.device == "cuda":
            from .motion.cuda import CudaMotion

            self._motion: cuda.CudaMotion | cpu.CpuMotion = CudaMotion()
        else:
            from .motion.cpu import CpuMotion

            self._motion = CpuMotion()
        self._keyframes, self._walkers = Keyframes(), Walkers()
        self._expects_movers = False  # until somebody asks for them

    def _forget(self) -> None:
        self._motion.reset()
        self._keyframes, self._walkers = Keyframes(), Walkers()

    @exclusive
    def __call__(self, clusters: Clusters, time: float, transform: Any = None) -> Tracks:
        """`time` is in seconds. `transform`, 4 × 4, leads from the boxes' frame to a fixed one, such as odom.

        With it, velocities are over ground; they are along the axes of the boxes' frame either way.
        """
        settings, to_fixed, sweep = self.settings, as_transform(transform) or _UNMOVED, clusters.sweep
        all_boxes = to_host(clusters.boxes)
        boxes = all_boxes[: settings.max_tracks]
        sightings = _sightings(boxes, to_host(clusters.classes)[: len(boxes)], to_fixed)
        origin = (to_fixed.apply(sweep.viewpoint) if sweep else to_fixed.translation).tolist()
        with self.id_counter.lock:
            moment = self._advance_to(time, (origin[0], origin[1]))
            seen = Observation(clusters, boxes, sightings, moment, to_fixed, origin, self._keyframes)
            tracks = self._motion.step(seen, settings, self.id_counter)
            if sweep and self._expects_movers:
                self._walkers.note(tracks, seen, to_host(sweep.parted))
        if len(boxes) < len(all_boxes):
            tracks = _with_the_untracked(tracks, all_boxes)
        return placed(tracks, like=clusters.boxes)

    @exclusive
    def movers(self, time: float, transform: Any = None) -> list[Box]:
        """The boxes in which walkers and cyclists are expected at `time`, for the clusterer's `movers`."""
        self._expects_movers = True
        if not 0 <= time - self._time < model.SLOWEST_FRAME:
            return []
        return self._walkers.expected(time, as_transform(transform) or _UNMOVED)

    @exclusive
    def catch_up(self) -> None:
        """Do now what the next call of `movers` would have to. It is optional, for an idle moment."""
        self._walkers.catch_up()


def _sightings(boxes: HostArray, classes: HostArray, to_fixed: Transform) -> HostArray:
    sightings = np.ones((len(boxes), sighting.COLUMNS))
    sightings[:, sighting.BOX], sightings[:, sighting.CLASS] = boxes, classes
    if to_fixed is not _UNMOVED:
        sightings[:, sighting.CENTRE] = to_fixed.apply(sightings[:, sighting.CENTRE])
        sightings[:, sighting.YAW] += to_fixed.yaw
    return sightings


def _with_the_untracked(tracks: Tracks, boxes: HostArray) -> Tracks:
    """They look like first sightings without an id."""
    count, rest = len(boxes), boxes[len(tracks.ids) :].astype(np.float32)
    fills = {"ids": -1, "velocities": 0, "moving": False, "age": 0, "velocity_stddev": model.FIRST_SPEED}
    return dataclasses.replace(
        tracks,
        heading=np.concatenate([tracks.heading, rest[:, sighting.YAW]]),
        boxes=np.concatenate([tracks.boxes, rest]),
        **{name: padded(getattr(tracks, name), count, fill) for name, fill in fills.items()},
    )
