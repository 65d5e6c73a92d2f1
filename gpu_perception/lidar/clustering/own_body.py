"""Finds the robot's own body among the clusters: what rides along with it. Lengths are metres."""

import math
from dataclasses import dataclass

import numpy as np

from ...frames.labels import STRUCTURE
from ...gpu.arrays import Array
from ...gpu.source import structs
from .types import Box, Clusters

_WAY = 2.0  # for which a part must have ridden along
_WIDEST = 3.0  # from the sensor
_ARMS_LENGTH = 0.6  # no one walks along nearer to the sensor than this
_SLIMMEST = 0.16  # of a child from the side
_FLATTEST = 0.5  # of a roof or a bonnet
_PLAY = 0.1  # of a part's place, beside a quarter of its length
_COLUMNS = "sizes", "centroids", "boxes", "classes", "scores"
_SOURCE, _ROWS_AT_ONCE = "lidar/clustering/own_body.cu", 16  # as in its struct Rows


@dataclass
class _Part:
    box: Box
    way: float = 0

    def is_at(self, box: Box) -> bool:
        own = self.box
        return math.hypot(box.x - own.x, box.y - own.y) < _PLAY + max(box.length, own.length) / 4


class OwnBody:
    """A vehicle or a person can keep pace too, so only what cannot be one counts."""

    def __init__(self, device: str) -> None:
        self._kernels = None
        if device == "cuda":
            from ...gpu.program import Module

            self._kernels = Module(_SOURCE)
        self._parts: list[_Part] = []
        self._sensor = [0.0, 0.0, 0.0]

    def leave_out(self, clusters: Clusters, step: float) -> Clusters:
        """`step` is how far the robot has come since the last frame.

        The boxes are on the host and the labels on the device. `clusters` is of no use afterwards.
        """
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
        return self._without(clusters, list(own)) if own else clusters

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

    def _without(self, clusters: Clusters, rows: list[int]) -> Clusters:
        assert clusters.sweep
        is_kept = np.ones(len(clusters), bool)
        is_kept.put(rows, False)
        (kept,) = is_kept.nonzero()
        if self._kernels:
            labels = self._renumber_in_place(clusters.labels, rows)
        else:
            numbers = np.full(len(clusters) + 1, -1, np.int32)  # the last is for points in no cluster
            numbers[kept] = np.arange(len(kept))
            labels = numbers.take(clusters.labels)
        columns = {name: getattr(clusters, name).take(kept, axis=0) for name in _COLUMNS}
        sweep = clusters.sweep._replace(parted=clusters.sweep.parted.take(kept))
        return Clusters(labels, oversized=clusters.oversized, **columns).with_sweep(sweep)

    def _renumber_in_place(self, labels: Array, rows: list[int]) -> Array:
        """The highest rows go first, so that the others keep their numbers."""
        assert self._kernels
        rows = sorted(rows, reverse=True)
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            some = tuple(rows[start : start + _ROWS_AT_ONCE])
            self._kernels.launch("leave_out", structs(_SOURCE)["Rows"](len(some), some), len(labels), labels)
        return labels
