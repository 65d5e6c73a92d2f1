"""Where the sensor is in one frame. Places on the level are complex numbers."""

import cmath

import numpy as np

from ...frames import Transform
from ...gpu.arrays import HostArray
from ..clustering.types import Sweep


class Viewpoint:
    def __init__(self, transform: Transform, sweep: Sweep | None = None) -> None:
        """`transform` leads from the clusters' frame to the fixed one."""
        self.transform, self.turn = transform, cmath.rect(1, transform.yaw)
        self.sensor = sweep.viewpoint if sweep else np.zeros(3)
        """In the clusters' frame."""
        self.origin: list[float] = transform.apply(self.sensor).tolist()
        """In the fixed frame."""
        self.shadows = sweep.shadows if sweep else None
        self.place = complex(*self.origin[:2])

    def to_fixed(self, places: HostArray) -> HostArray:
        """From the sensor, along the clusters' axes."""
        return places * self.turn + self.place

    def from_fixed(self, places: HostArray) -> HostArray:
        return (places - self.place) / self.turn
