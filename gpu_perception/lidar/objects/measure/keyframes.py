"""Earlier scans, along the fixed frame's axes and around their sensor."""

import math
from typing import NamedTuple

from ....gpu.arrays import Array
from . import constants as c

Place = list[float]


class Keyframe(NamedTuple):
    """On the GPU, the arrays are bare memory."""

    time: float
    origin: Place
    """The sensor's place, or the centre of several."""
    object_count: int
    ids: Array
    free: Array
    """The `FreeSpace` of free_space.py, or that of job.cuh."""
    samples: Array
    """float32 (3, m, SAMPLES); NaN in an empty place."""
    sensor_count: int = 1

    def travel_to(self, origin: Place) -> tuple[float, float, float]:
        x, y, z = self.origin
        return origin[0] - x, origin[1] - y, origin[2] - z


class Keyframes:
    def __init__(self) -> None:
        self.earlier: list[Keyframe] = []
        """Those that this scan can be compared with, the newest first."""
        self.time, self.origin = 0.0, [0.0, 0.0, 0.0]
        self.seed = 0
        """New in each frame. Two samples of the same rays would fit best at rest, even on a passing bus."""

    def look_back(self, time: float, origin: Place) -> complex:
        """From a new scan. Returns the sensor's level velocity."""
        self.time, self.origin, self.seed = time, origin, (self.seed + 0x9E3779B1) % 2**32
        self.earlier = [
            frame
            for frame in self.earlier
            if 0 < time - frame.time <= c.OLDEST_KEYFRAME and math.dist(origin, frame.origin) < c.FARTHEST
        ]
        if not self.earlier:
            return 0
        return complex(*self.earlier[-1].travel_to(origin)[:2]) / (time - self.earlier[-1].time)

    def offer(self, frame: Keyframe) -> None:
        if not self.earlier or frame.time - self.earlier[0].time >= c.KEYFRAME_SPACING:
            self.earlier = [frame, *self.earlier][: c.KEYFRAMES]
