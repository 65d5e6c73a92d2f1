"""Lays a run's frames out: the view from above, and the cameras beside it."""

import math
from collections import deque

import numpy as np

from ..gpu.arrays import HostArray
from .camera_view import draw_shot
from .scene import Snapshot, blank
from .top_view import TopView

_HEIGHT, _WIDTH_ALONE, _WIDTH_SHARED, _CAMERAS_WIDTH = 720, 1280, 960, 800
_LONGEST_PATH = 3000  # frames
_NEAREST, _FARTHEST = 3, 45  # metres to the view's edge


class Film:
    def __init__(self, cameras: int) -> None:
        self._cameras, self._reach = cameras, 0.0
        self._path: deque[HostArray] = deque(maxlen=_LONGEST_PATH)
        self._start: float | None = None

    def draw(self, frame: Snapshot) -> HostArray:
        """Every picture has the same size."""
        self._start = frame.seconds if self._start is None else self._start
        is_finite = np.isfinite(frame.points.sum(axis=1))
        if not is_finite.all():
            frame = frame._replace(points=frame.points[is_finite], owners=frame.owners[is_finite])
        frame = frame._replace(seconds=frame.seconds - self._start)
        view = TopView(_WIDTH_SHARED if self._cameras else _WIDTH_ALONE, _HEIGHT, self._zoom(frame))
        above = view.draw(frame, self._path_to(frame.pose))
        return np.hstack([above, self._panes(frame)]) if self._cameras else above

    def _zoom(self, frame: Snapshot) -> float:
        """It follows the scene slowly."""
        ranges = np.hypot(*frame.points[:: max(len(frame.points) // 2000, 1), :2].T)
        wanted = np.clip(1.5 * np.quantile(ranges, 0.95) if len(ranges) else self._reach, _NEAREST, _FARTHEST)
        self._reach += (wanted - self._reach) / (50 if self._reach else 1)
        return self._reach

    def _path_to(self, pose: HostArray | None) -> HostArray:
        if pose is None:
            return np.zeros((1, 3))
        self._path.append(pose[:3, 3])
        return (np.array(self._path) - pose[:3, 3]) @ pose[:3, :3]

    def _panes(self, frame: Snapshot) -> HostArray:
        columns = round(math.sqrt(self._cameras / 1.5)) or 1
        width, height = _CAMERAS_WIDTH // columns, _HEIGHT // math.ceil(self._cameras / columns)
        panes = blank(_CAMERAS_WIDTH, _HEIGHT)
        for number, shot in enumerate(frame.shots[: self._cameras]):
            top, left = height * (number // columns), width * (number % columns)
            panes[top : top + height, left : left + width] = draw_shot(
                shot, list(frame.things), width, height
            )
        return panes
