"""Notices a camera whose detections hardly ever meet the lidar's objects."""

from collections import deque
from collections.abc import Sequence

from ...classes import CHAIR, UNKNOWN
from .scene import Picture

_SURE, _NEAR = 0.5, 0.04  # a detection's score, and its height in radians: a car at 40 m
_KEPT, _ENOUGH, _HARDLY, _WELL = 200, 30, 0.33, 0.5


class CalibrationCheck:
    def __init__(self) -> None:
        self._met: deque[bool] = deque(maxlen=_KEPT)

    def note(self, picture: Picture, weights: Sequence[float]) -> None:
        found, up = picture.found, picture.upright_axis
        least = _NEAR * picture.lens[up]
        for i, score in enumerate(found.scores):
            if score < _SURE:
                break
            if (
                found.kinds[i] not in (UNKNOWN, CHAIR)
                and found.table.item(i, 2 + up) - found.table.item(i, up) > least
            ):
                self._met.append(weights[i] > _WELL)

    def problem(self, camera: str) -> str | None:
        if len(self._met) < _ENOUGH or (met := self._met.count(True)) >= _HARDLY * len(self._met):
            return None
        return (
            f"only {met} of the last {len(self._met)} people and vehicles from {camera} lie on an object "
            "of the lidar; check the transform to its optical frame, its camera info and its clock"
        )
