"""Tracks a scan's clusters on the CPU: the counterpart of tracker.cu."""

import numpy as np

from ...frames.labels import NOT_GROUND
from ...gpu.arrays import HostArray, to_host
from ...tracking import IdCounter, Tracks
from ...tracking.table import BOX_COLUMNS, TrackTable, as_records
from . import bodies, motion
from .measure import Keyframes, subjects_of
from .measure.cpu import measure
from .scan import FARTHEST_BOX, Findings, Scan
from .shape import Spans


class CpuTracking:
    def __init__(self, table: TrackTable, keyframes: Keyframes) -> None:
        self._table, self._keyframes = table, keyframes

    def track(self, scan: Scan, counter: IdCounter) -> tuple[Tracks, Findings | None]:
        """Clusters without their points move as their boxes do."""
        view, time, sweep = scan.view, scan.moment.time, scan.clusters.sweep
        tracks, gaps = self._table.step(_in_fixed_frame(scan), scan.moment, scan.settings, counter)
        bodies.widen_hidden_vehicles(self._table.tracks[len(tracks) :])
        own = bodies.Bodies(tracks, view, scan.settings.remember_size)

        if sweep:
            robot_velocity, parted = self._keyframes.look_back(time, view.origin), to_host(sweep.parted)
            subjects = subjects_of(tracks, motion.lags_for(tracks), own.rows, own.axes)
            found = measure(scan.clusters, subjects, view.transform, self._keyframes)
            motion.update_motion(tracks, found, robot_velocity)
            findings = Findings(found.intruders, subjects["axis"], parted[: len(tracks)])
        else:
            robot_velocity, parted, found, findings = 0, np.zeros(len(tracks)), None, None
            tracks["moving"] = np.abs(tracks["velocity"]) > motion.SLOWEST
        (whole, is_vehicle), boxes = own.update(found, parted, gaps, time), scan.boxes.astype(np.float32)
        if scan.settings.remember_size:
            Spans(*(part[..., is_vehicle] for part in whole)).write_to(
                boxes, own.rows[is_vehicle], view.sensor
            )
        return _results(scan, tracks, boxes, motion.slowest_speed(abs(robot_velocity))), findings


def _in_fixed_frame(scan: Scan) -> HostArray:
    table, boxes = np.ones((len(scan.boxes), BOX_COLUMNS)), scan.boxes.clip(-FARTHEST_BOX, FARTHEST_BOX)
    table[:, :3], table[:, 3:6] = scan.view.transform.apply(boxes[:, :3]), boxes[:, 3:6]
    records = as_records(table)
    records["axis"], records["label"] = np.exp(1j * boxes[:, 6].astype(float)) * scan.view.turn, scan.classes
    return table


def _results(scan: Scan, tracks: HostArray, boxes: HostArray, slowest: float) -> Tracks:
    level = (tracks["velocity"] * tracks["moving"]).view(float).reshape(-1, 2)
    velocities = (level @ scan.view.transform.rotation[:2] + 0).astype(np.float32)
    moving, names = tracks["moving"] > 0, bodies.names_of(tracks).astype(np.uint32)
    has_no_class = (scan.classes == 0) | (scan.classes == NOT_GROUND)
    return Tracks(
        ids=tracks["id"].astype(np.int32),
        velocities=velocities,
        moving=moving,
        age=(scan.moment.time - tracks["born_at"]).astype(np.float32),
        velocity_stddev=motion.standard_deviations(tracks, slowest).astype(np.float32),
        heading=np.where(moving, np.arctan2(velocities[:, 1], velocities[:, 0]), boxes[:, 6]),
        boxes=boxes,
        classes=np.where((names > 0) & has_no_class, names, scan.classes),
    )
