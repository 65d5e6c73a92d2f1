"""The tracker for clusters."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ...frames import Transform, as_transform
from ...frames.labels import NOT_GROUND
from ...gpu.arrays import HostArray, to_host
from ...gpu.stage import exclusive
from ...tracking import model
from ...tracking.table import BOX_COLUMNS, as_records
from ...tracking.tracker import Tracker, padded, placed
from ...tracking.types import Tracks
from ..clustering import Clusters
from ..clustering.types import Box
from . import motion, track
from .bodies import Bodies, names_of, widen_hidden_vehicles
from .expectation import expected_boxes, find_intruders
from .measure import Keyframes, subjects_of
from .shape import Spans
from .types import ObjectTrackSettings
from .viewpoint import Viewpoint

if TYPE_CHECKING:
    from .measure import cpu, cuda

_UNMOVED = Transform.identity()
_FARTHEST = 1e9


class ObjectTracker(Tracker[ObjectTrackSettings]):
    """Gives each cluster its track. Boxes tell which object is which, and points how it moves."""

    settings_type = ObjectTrackSettings
    FIELDS = track.FIELDS

    def _set_up(self) -> None:
        super()._set_up()
        if self.device == "cuda":
            from .measure.cuda import CudaMeasurer

            self._measurer: cuda.CudaMeasurer | cpu.CpuMeasurer = CudaMeasurer()
        else:
            from .measure.cpu import CpuMeasurer

            self._measurer = CpuMeasurer()
        self._forget()

    def _forget(self) -> None:
        super()._forget()
        self._keyframes, self._intruders = Keyframes(), self._table.tracks

    @exclusive
    def __call__(self, clusters: Clusters, time: float, transform: Any = None) -> Tracks:
        """`time` is in seconds. `transform`, 4 × 4, leads from the boxes' frame to a fixed one, such as odom.

        With it, velocities are over ground; they are along the axes of the boxes' frame either way.
        """
        settings, sweep = self.settings, clusters.sweep
        view = Viewpoint(as_transform(transform) or _UNMOVED, sweep)
        boxes, classes = to_host(clusters.boxes).astype(np.float32), to_host(clusters.classes)
        tracks, gaps = self._follow(
            _in_fixed_frame(boxes[: settings.max_tracks], classes, view), self._advance_to(time)
        )
        widen_hidden_vehicles(self._table.tracks[len(tracks) :])
        bodies = Bodies(tracks, view, settings.remember_size)

        if sweep:
            robot_velocity = self._keyframes.look_back(time, view.origin)
            subjects = subjects_of(tracks, motion.lags_for(tracks), bodies.rows, bodies.axes)
            found = self._measurer.measure(clusters, subjects, view.transform, self._keyframes)
            motion.update_motion(tracks, found, robot_velocity)
            whole, is_vehicle = bodies.update(found, parted := to_host(sweep.parted), gaps, time)
            self._intruders = find_intruders(tracks, found, subjects["axis"], parted, view)
        else:
            robot_velocity, tracks["moving"] = 0, np.abs(tracks["velocity"]) > motion.SLOWEST
            whole, is_vehicle = bodies.update(None, np.zeros(len(tracks)), gaps, time)
        if settings.remember_size:
            Spans(*(part[..., is_vehicle] for part in whole)).write_to(
                boxes, bodies.rows[is_vehicle], view.sensor
            )

        deviations = motion.standard_deviations(tracks, motion.slowest_speed(abs(robot_velocity)))
        return placed(_results(tracks, deviations, boxes, classes, view, time), like=clusters.boxes)

    @exclusive
    def movers(self, time: float, transform: Any = None) -> list[Box]:
        """The boxes in which movers are expected at `time`, for the clusterer's `movers`."""
        if not 0 <= time - self._time < model.SLOWEST_FRAME:
            return []
        return expected_boxes(
            self._table.tracks, self._intruders, time, Viewpoint(as_transform(transform) or _UNMOVED)
        )


def _in_fixed_frame(boxes: HostArray, classes: HostArray, view: Viewpoint) -> HostArray:
    table, boxes = np.ones((len(boxes), BOX_COLUMNS)), boxes.clip(-_FARTHEST, _FARTHEST)
    table[:, :3], table[:, 3:6] = view.transform.apply(boxes[:, :3]), boxes[:, 3:6]
    records = as_records(table)
    records["axis"], records["label"] = (
        np.exp(1j * boxes[:, 6].astype(float)) * view.turn,
        classes[: len(boxes)],
    )
    return table


def _results(
    tracks: HostArray,
    deviations: HostArray,
    boxes: HostArray,
    classes: HostArray,
    view: Viewpoint,
    time: float,
) -> Tracks:
    """What is beyond `max_tracks` looks like a first sighting without an id."""
    count, level = len(boxes), tracks["velocity"] * tracks["moving"]
    velocities = padded(
        (level.view(float).reshape(-1, 2) @ view.transform.rotation[:2] + 0).astype(np.float32), count, 0
    )
    moving, kinds = (
        padded(tracks["moving"] > 0, count, False),
        padded(names_of(tracks).astype(np.uint32), count, 0),
    )
    return Tracks(
        ids=padded(tracks["id"].astype(np.int32), count, -1),
        velocities=velocities,
        moving=moving,
        age=padded((time - tracks["born_at"]).astype(np.float32), count, 0),
        velocity_stddev=padded(deviations.astype(np.float32), count, model.FIRST_SPEED),
        heading=np.where(moving, np.arctan2(velocities[:, 1], velocities[:, 0]), boxes[:, 6]),
        boxes=boxes,
        classes=np.where((kinds > 0) & ((classes == 0) | (classes == NOT_GROUND)), kinds, classes),
    )
