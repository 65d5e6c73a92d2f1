"""The tracker for boxes in pictures."""

import numpy as np

from ...gpu.arrays import HostArray, to_host
from ...gpu.stage import exclusive
from ...tracking.table import BOX_COLUMNS, as_records
from ...tracking.tracker import Tracker, padded, placed
from ...tracking.types import Tracks, TrackSettings
from ..detection import Detections
from .pan import Pan

_PERSON_HEIGHT = 1.7  # metres; a pose's box stands for that, which gives the scale of its motion


class PoseTracker(Tracker[TrackSettings]):
    """Follows poses, or any other detections."""

    settings_type = TrackSettings

    def _set_up(self) -> None:
        super()._set_up()
        self._pan = Pan()

    def _forget(self) -> None:
        super()._forget()
        self._pan = Pan()

    @exclusive
    def __call__(self, poses: Detections, time: float) -> Tracks:
        """`time` is in seconds."""
        boxes = _flat_boxes(to_host(poses.boxes), to_host(poses.classes))[: self.settings.max_tracks]
        moment = self._advance_to(time)
        panning = self._pan.follow(as_records(boxes), moment, self._table.tracks)
        tracks, _ = self._follow(boxes, moment)
        velocities = (tracks["velocity"] + panning).astype(np.complex64).view(np.float32).reshape(-1, 2)
        found = Tracks(
            padded(tracks["id"].astype(np.int32), len(poses), -1), padded(velocities, len(poses), 0)
        )
        return placed(found, like=poses.boxes)


def _flat_boxes(corners: HostArray, classes: HostArray) -> HostArray:
    """In pixels."""
    table, (left, top, right, bottom) = np.zeros((len(corners), BOX_COLUMNS)), corners.T.clip(-1e9, 1e9)
    boxes, width, height = as_records(table), right - left, bottom - top
    boxes["place"], boxes["axis"] = left + width / 2 + 1j * (top + height / 2), 1
    boxes["length"], boxes["width"], boxes["label"] = width, height, classes
    boxes["gate"] = boxes["cost"] = 1
    boxes["scale"] = np.maximum(np.maximum(width, height), 1) / _PERSON_HEIGHT
    return table
