"""Where the points of a merged cloud were seen from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..gpu.arrays import HostArray
from .transform import Transform

VIEWPOINT_FIELDS = "vp_x", "vp_y", "vp_z"
"""As in PCL's PointWithViewpoint."""

MOST_VIEWPOINTS = 32  # as in viewpoints.cuh
ONE_SENSOR = np.zeros((1, 3), np.float32)
"""Its offsets."""


class Viewpoints(NamedTuple):
    """Each sensor's points lie together. Stages work around the sensors' centre, as if it were the origin."""

    centre: HostArray
    """float32 (3,), in the cloud's frame."""
    offsets: HostArray
    """float32 (k, 3): each sensor, from the centre."""
    ends: tuple[int, ...]
    """The index behind each sensor's last point."""

    @classmethod
    def at(cls, places: HostArray, ends: Sequence[int]) -> "Viewpoints":
        """Neighbours in one place count as one sensor."""
        if len(places) == 1:
            return cls(places[0], ONE_SENSOR, tuple(ends))
        rows = places.tolist()
        last = [i for i, row in enumerate(rows) if rows[i + 1 : i + 2] != [row]]
        places = places[last]
        centre = places.sum(axis=0) / np.float32(len(last))
        return cls(centre, places - centre, tuple(ends[i] for i in last))

    @classmethod
    def find(cls, columns: Sequence[HostArray]) -> "Viewpoints | None":
        """By bisection, since reading every point's would take longer than the stages do.

        Points that are in no such order are taken to be seen from the first one's viewpoint.
        """
        count = len(columns[0])

        def place(point: int) -> list[float]:
            return [float(column[point]) for column in columns]

        places: list[list[float]] = []
        ends = [0]
        while ends[-1] < count and len(places) < MOST_VIEWPOINTS:
            inside, beyond = ends[-1], count
            places.append(place(inside))
            while beyond - inside > 1:
                middle = (inside + beyond) // 2
                inside, beyond = (middle, beyond) if place(middle) == places[-1] else (inside, middle)
            ends.append(beyond)
        if ends[-1] < count:
            places, ends = places[:1], [0, count]
        is_sound = places and all(abs(part) < 1e9 for one in places for part in one)
        return cls.at(np.array(places, np.float32), ends[1:]) if is_sound else None

    def turned(self, transform: Transform | None) -> "Viewpoints":
        """With the offsets along another frame's axes."""
        if not transform or self.offsets is ONE_SENSOR:
            return self
        return self._replace(offsets=transform.rotate(self.offsets.T).T)

    def sensor_of_each_point(self) -> HostArray:
        return np.repeat(np.arange(len(self.ends), dtype=np.int32), np.diff((0, *self.ends)))

    def from_centre(self, transform: Transform | None) -> Transform:
        """`transform`, for points that are measured from the centre."""
        centre = self.centre.astype(float)
        return (
            Transform(transform.rotation, transform.apply(centre)) if transform else Transform(_UNIT, centre)
        )


_UNIT = np.eye(3)
