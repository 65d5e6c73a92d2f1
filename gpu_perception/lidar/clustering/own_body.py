"""Finds the robot's own body among the clusters: what rides along with it. Lengths are metres."""

import dataclasses

import numpy as np

from ...frames.labels import STRUCTURE
from ...gpu.arrays import HostArray, library, on_device, to_device, to_host
from .types import Clusters

_WAY = 2.0  # for which a part must have ridden along
_WIDEST = 3.0  # from the sensor
_ARMS_LENGTH = 0.6  # no one walks along nearer to the sensor than this
_SLIMMEST = 0.16  # of a child from the side
_FLATTEST = 0.5  # of a roof or a bonnet
_PLAY = 0.1  # of a part's place, beside a quarter of its length


class OwnBody:
    """A vehicle or a person can keep pace too, so only what cannot be one counts."""

    def __init__(self) -> None:
        self._boxes, self._ways = np.zeros((0, 7)), np.zeros(0)
        self._sensor = np.zeros(3)

    def leave_out(self, clusters: Clusters, step: float) -> Clusters:
        """`step` is how far the robot has come since the last frame. The boxes are on the host."""
        assert clusters.sweep
        self._sensor = clusters.sweep.viewpoint
        rows = self._candidates(clusters)
        if not (len(rows) or len(self._ways)):
            return clusters
        boxes = clusters.boxes[rows]
        distances = np.linalg.norm(boxes[:, None, :2] - self._boxes[:, :2], axis=2)
        is_at = distances < _PLAY + np.maximum(boxes[:, 3:4], self._boxes[:, 3]) / 4
        # A part may flicker, but must be there more often than not.
        self._ways = np.minimum(self._ways + np.where(is_at.any(axis=0), step, -step / 2), 2 * _WAY)
        own = rows[(is_at & (self._ways >= _WAY)).any(axis=1)]

        new, stays = boxes[~is_at.any(axis=1)], (self._ways > 0) | is_at.any(axis=0)
        self._boxes = np.concatenate([self._boxes[stays], new])
        self._ways = np.concatenate([self._ways[stays], np.zeros(len(new))])
        return _without(clusters, own) if len(own) else clusters

    @property
    def ego_box(self) -> list[float] | None:
        """One that would hold the sensor and the parts, once any is certain."""
        if not (self._ways >= _WAY).any():
            return None
        boxes = self._boxes[self._ways >= _WAY / 2]
        cos, sin, (length, width, height) = abs(np.cos(boxes[:, 6])), abs(np.sin(boxes[:, 6])), boxes.T[3:6]
        halves = np.column_stack([length * cos + width * sin, length * sin + width * cos, height]) / 2
        corners = np.vstack([boxes[:, :3] - halves, boxes[:, :3] + halves, self._sensor])
        return np.concatenate([corners.min(axis=0) - _PLAY, corners.max(axis=0) + _PLAY]).round(2).tolist()

    def _candidates(self, clusters: Clusters) -> HostArray:
        boxes, centroids = clusters.boxes, clusters.centroids
        distances, lengths = np.hypot(*(boxes[:, :2] - self._sensor[:2]).T), boxes[:, 3]
        tops = boxes[:, 2] + boxes[:, 5] / 2
        # Boxes may reach down to the ground, but the centroid is that of the points.
        is_a_roof = (tops < self._sensor[2]) & (tops - centroids[:, 2] < _FLATTEST / 2)
        is_a_part = (distances < _ARMS_LENGTH) | (lengths < _SLIMMEST) | is_a_roof
        return np.flatnonzero(
            (distances + lengths / 2 < _WIDEST) & is_a_part & (clusters.classes != STRUCTURE)
        )


def _without(clusters: Clusters, rows: HostArray) -> Clusters:
    assert clusters.sweep
    kept = np.delete(np.arange(len(clusters)), rows)
    numbers = np.full(len(clusters) + 1, -1, np.int32)  # the last is for points in no cluster
    numbers[kept] = np.arange(len(kept))
    numbers = to_device(numbers) if on_device(clusters.labels) else numbers
    labels = library(numbers).take(numbers, clusters.labels)
    columns = {
        name: getattr(clusters, name)[kept] for name in ("sizes", "centroids", "boxes", "classes", "scores")
    }
    sweep = clusters.sweep._replace(parted=to_host(clusters.sweep.parted)[kept])
    return dataclasses.replace(clusters, labels=labels, **columns).with_sweep(sweep)
