"""How clusters move, on the CPU: the counterpart of motion.cu."""

import numpy as np

from ....gpu.arrays import HostArray
from ....tracking import sighting
from ....tracking.cpu import CpuTracker
from ....tracking.ids import IdCounter
from ....tracking.types import Tracks
from ..types import ObjectTrackSettings
from . import velocity
from .history import History
from .measurement import Subjects, measure
from .observation import Observation
from .shapes import whole_boxes


class CpuMotion:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._tracker, self._history = CpuTracker(), History()

    def step(self, seen: Observation, settings: ObjectTrackSettings, counter: IdCounter) -> Tracks:
        time = seen.moment.time
        ids, of_boxes = self._tracker.step(seen.sightings, seen.moment, settings, counter)
        objects, of_boxes = self._history.recall(ids, time), of_boxes[:, 0] + 1j * of_boxes[:, 1]
        if seen.clusters.sweep:
            keyframe, found = measure(seen, _subjects(objects, of_boxes, seen.sightings[:, sighting.LENGTH]))
            seen.keyframes.offer(keyframe, seen.earlier)
            velocity.update_from_points(objects, found, seen)
        else:
            velocity.update_from_boxes(objects, of_boxes, time)
        if settings.remember_size:
            boxes = whole_boxes(objects, seen)
        else:
            boxes, objects["box"] = seen.boxes.astype(np.float32), 0
        self._history.store(objects, time, settings.coast_time)
        return _tracks(objects, boxes, seen)


def _subjects(objects: HostArray, box_velocities: HostArray, lengths: HostArray) -> Subjects:
    guesses = np.column_stack([objects["velocity"], box_velocities])
    lags = velocity.best_lags(lengths, np.abs(guesses).max(axis=1))
    guesses = guesses.view(float).reshape(-1, 2, 2).astype(np.float32)
    return Subjects(objects["id"].copy(), lengths.astype(np.float32), lags, guesses, objects["belief"] > 0)


def _tracks(objects: HostArray, boxes: HostArray, seen: Observation) -> Tracks:
    moving, ages = objects["moving"].copy(), seen.moment.time - objects["born_at"]
    velocities = np.zeros((len(objects), 3), np.float32)
    velocities[moving] = objects["velocity"][moving].view(float).reshape(-1, 2) @ seen.to_fixed.rotation[:2]
    deviations = velocity.standard_deviations(objects, ages, seen.slowest_speed).astype(np.float32)
    headings = np.where(moving, np.arctan2(velocities[:, 1], velocities[:, 0]), boxes[:, sighting.YAW])
    ids = objects["id"].astype(np.int32)
    return Tracks(ids, velocities, moving, ages.astype(np.float32), deviations, headings, boxes)
