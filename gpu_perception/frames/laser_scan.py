"""Ranges in a plane."""

from typing import NamedTuple

import numpy as np

from ..gpu.arrays import HostArray
from .cloud import Cloud

_LONGEST_OPEN_RAY = 100.0  # metres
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

    def open_rays(self) -> HostArray:
        """(n, 3): the ends of those that hit nothing. Drivers say so by inf (REP 117) or range_max."""
        reach = min(self.range_max, _LONGEST_OPEN_RAY)
        with np.errstate(over="ignore", invalid="ignore"):
            angles = self.angles[(np.asarray(self.ranges) >= self.range_max) & (reach > 0)]
            return reach * np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])

    def to_cloud(self, nearest: float = 0) -> Cloud:
        """With a point for each ray, NaN without a return. −inf gives one at `range_min` or `nearest`."""
        ranges, points = np.asarray(self.ranges, np.float32), np.zeros(len(self.ranges), _POINT)
        with np.errstate(over="ignore", invalid="ignore"):
            is_measured = (ranges >= self.range_min) & (ranges < self.range_max)
            ranges = np.select(
                [is_measured, ranges == -np.inf], [ranges, max(self.range_min, nearest)], np.nan
            )
            angles = self.angles
            points["x"], points["y"] = ranges * np.cos(angles), ranges * np.sin(angles)
            points["time"] = self.first_time + self.time_increment * np.arange(len(ranges))
        if self.intensities is not None and len(self.intensities) == len(ranges):
            points["intensity"] = self.intensities
        return Cloud.from_array(points)
