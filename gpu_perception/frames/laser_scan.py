"""Ranges in a plane."""

from typing import NamedTuple

import numpy as np

from ..gpu.arrays import HostArray
from .cloud import Cloud

_POINT = np.dtype([(name, np.float32) for name in ("x", "y", "z", "intensity", "time")])


class LaserScan(NamedTuple):
    """As sensor_msgs/LaserScan."""

    ranges: HostArray
    angle_min: float
    angle_increment: float
    range_min: float = 0
    range_max: float = np.inf
    time_increment: float = 0
    intensities: HostArray | None = None
    first_time: float = 0
    """Of the first ray, in seconds from the stamp."""

    @property
    def angles(self) -> HostArray:
        return self.angle_min + self.angle_increment * np.arange(len(self.ranges))

    def to_cloud(self) -> Cloud:
        """With a point for each ray. Drivers say "no return" by range_max too, so that gives NaN."""
        ranges, points = np.asarray(self.ranges, np.float32), np.zeros(len(self.ranges), _POINT)
        with np.errstate(over="ignore", invalid="ignore"):
            ranges = np.where((ranges >= self.range_min) & (ranges < self.range_max), ranges, np.nan)
            angles = self.angles
            points["x"], points["y"] = ranges * np.cos(angles), ranges * np.sin(angles)
            points["time"] = self.first_time + self.time_increment * np.arange(len(ranges))
        if self.intensities is not None and len(self.intensities) == len(ranges):
            points["intensity"] = self.intensities
        return Cloud.from_array(points)
