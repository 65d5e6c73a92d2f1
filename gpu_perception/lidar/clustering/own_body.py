"""Finds the robot's own body among the clusters: what rides along with it. Lengths are metres."""

import math
from dataclasses import dataclass

import numpy as np

from ...frames.labels import STRUCTURE
from ...gpu.arrays import library, on_device, start_upload
from .types import Box, Clusters

_WAY = 2.0  # for which a part must have ridden along
_WIDEST = 3.0  # from the sensor
_ARMS_LENGTH = 0.6  # no one walks along nearer to the sensor than this
_SLIMMEST = 0.16  # of a child from the side
_FLATTEST = 0.5  # of a roof or a bonnet
_PLAY = 0.1  # of a part's place, beside a quarter of its length
_COLUMNS = "sizes", "centroids", "boxes", "classes", "scores"


@dataclass
class _Part:
    box: Box
    way: float = 0

    def is_at(self, box: Box) -> bool:
        own = self.box
        return math.hypot(box.x - own.x, box.y - own.y) < _PLAY + max(box.length, own.length) / 4


class OwnBody:
    """A vehicle or a person can keep pace too, so only what cannot be one counts."""

    def __init__(self) -> None:
        self._parts: list[_Part] = []
        self._sensor = [0.0, 0.0, 0.0]

    def leave_out(self, clusters: Clusters, step: float) -> Clusters:
        """`step` is how far the robot has come since the last frame. The boxes are on the host."""
        assert clusters.sweep
        self._sensor = clusters.sweep.viewpoint.tolist()
        candidates, parts = self._candidates(clusters), []
        new, own = set(candidates), set[int]()
        for part in self._parts:
            rows = [row for row, box in candidates.items() if part.is_at(box)]
            # A part may flicker, but must be there more often than not.
            part.way = min(part.way + (step if rows else -step / 2), 2 * _WAY)
            new.difference_update(rows)
            own.update(rows if part.way >= _WAY else ())
            if rows or part.way > 0:
                parts.append(part)
        self._parts = parts + [_Part(candidates[row]) for row in new]
        return _without(clusters, list(own)) if own else clusters

    @property
    def ego_box(self) -> list[float] | None:
        """One that would hold the sensor and the parts, once any is certain."""
        if not any(part.way >= _WAY for part in self._parts):
            return None
        boxes = np.array([part.box for part in self._parts if part.way >= _WAY / 2])
        cos, sin, (length, width, height) = abs(np.cos(boxes[:, 6])), abs(np.sin(boxes[:, 6])), boxes.T[3:6]
        halves = np.column_stack([length * cos + width * sin, length * sin + width * cos, height]) / 2
        corners = np.vstack([boxes[:, :3] - halves, boxes[:, :3] + halves, self._sensor])
        return np.concatenate([corners.min(axis=0) - _PLAY, corners.max(axis=0) + _PLAY]).round(2).tolist()

    def _candidates(self, clusters: Clusters) -> dict[int, Box]:
        """By row. Few are near enough, so the rest is plain Python."""
        (x, y, z), boxes, found = self._sensor, clusters.boxes, {}
        for row in (np.hypot(boxes[:, 0] - x, boxes[:, 1] - y) < _WIDEST).nonzero()[0].tolist():
            box = Box(*boxes[row].tolist())
            distance, top = math.hypot(box.x - x, box.y - y), box.z + box.height / 2
            # Boxes may reach down to the ground, but the centroid is that of the points.
            is_a_roof = top < z and top - clusters.centroids.item(row, 2) < _FLATTEST / 2
            is_a_part = distance < _ARMS_LENGTH or box.length < _SLIMMEST or is_a_roof
            if is_a_part and distance + box.length / 2 < _WIDEST and clusters.classes.item(row) != STRUCTURE:
                found[row] = box
        return found


def _without(clusters: Clusters, rows: list[int]) -> Clusters:
    assert clusters.sweep
    numbers = np.zeros(len(clusters) + 1, np.int32)
    numbers[[*rows, -1]] = -1  # the last is for points in no cluster
    (kept,) = (numbers == 0).nonzero()
    numbers[kept] = np.arange(len(kept))
    numbers = start_upload(numbers) if on_device(clusters.labels) else numbers
    columns = {name: getattr(clusters, name).take(kept, axis=0) for name in _COLUMNS}
    sweep = clusters.sweep._replace(parted=clusters.sweep.parted.take(kept))
    labels = library(numbers).take(numbers, clusters.labels)
    return Clusters(labels, oversized=clusters.oversized, **columns).with_sweep(sweep)
