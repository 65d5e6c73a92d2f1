"""What goes into merging and what comes out."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...core.settings import setting
from ...frames import Camera, Field, LaserScan, as_cloud
from ...frames.ego_box import check_ego_box, ego_box_setting
from ...frames.point_times import PointTimes, point_times
from ...frames.viewpoints import VIEWPOINT_FIELDS
from ...gpu.arrays import HostArray
from ...gpu.stage import RangeSettings
from .constants import KNOTS

_FLOATS = "x", "y", "z", "intensity", *VIEWPOINT_FIELDS
FIELDS = (*(Field(name, 4 * i) for i, name in enumerate(_FLOATS)), Field.of("sensor", 28, np.uint32))
TIME_FIELD = Field("time", 4 * len(FIELDS))

_SHARES = np.linspace(0, 1, KNOTS)


@dataclass(frozen=True)
class MergeSettings(RangeSettings):
    ego_box: tuple[float, ...] = ego_box_setting()
    snow_range: float = setting(
        0.0,
        "Within this range, in metres, drop a lidar's lone returns: snow, spray, dust. 0: keep them.",
        between=(0, 1000),
        live=True,
    )
    drop_flying_pixels: bool = setting(
        False, "Drop the depths that a camera makes up between an edge and what lies behind it.", live=True
    )
    drop_speckles: bool = setting(
        False,
        "Drop tiny patches of a depth image that match nothing around them. On with a mapper.",
        live=True,
    )
    max_depth: float = setting(
        0.0, "Drop depths beyond this, in metres; 0: no limit.", between=(0, 1000), live=True
    )
    depth_stride: int = setting(
        1, "Take only every so many rows and columns of a depth image.", between=(1, 64), live=True
    )
    rectified: bool = setting(
        True, "Depth images are rectified; if false, the lens's distortion is taken out.", live=True
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        check_ego_box(self.ego_box)


class Motion(NamedTuple):
    """Where a sensor was in the merged cloud's frame."""

    poses: Any
    """(k, 4, 4): KNOTS of them at even steps through `times`, or else one."""
    times: PointTimes | None

    @property
    def knot_at_stamp(self) -> int:
        knot = round(-self.times.start / self.times.duration * (KNOTS - 1)) if self.times else 0
        return min(max(knot, 0), KNOTS - 1)


class Clock(NamedTuple):
    """When the points of a reading that is not deskewed were taken."""

    lag: float
    """Seconds from the merged cloud's stamp to the reading's."""
    times: PointTimes | None


class Reading(NamedTuple):
    """One sensor's frame."""

    data: Any
    """A `Cloud`, an array of points or a `LaserScan`; with `camera`, uint16 millimetres or float metres."""
    mount: Any = None
    """4 × 4: the sensor's pose on the robot, in the merged cloud's frame."""
    camera: Camera | None = None
    motion: Motion | None = None
    """Without it, the robot is taken to stand still."""
    clock: Clock | None = None

    @property
    def pose_at_stamp(self) -> Any:
        """The sensor's, in the merged cloud's frame."""
        if not self.motion:
            return np.eye(4) if self.mount is None else self.mount
        return self.motion.poses[self.motion.knot_at_stamp]

    def moving(self, poses_at: Callable[[HostArray], Any], stamp: float = 0) -> "Reading":
        """The same reading, to be deskewed.

        `poses_at` takes k times, in seconds from `stamp`, and gives the sensor's (k, 4, 4) poses at those
        times in the merged cloud's frame. `stamp` matters only if the points' times are absolute.
        """
        times = self._times(stamp)
        knots = times.start + (times.end - times.start) * _SHARES if times else _SHARES[:1]
        return self._replace(motion=Motion(poses_at(knots), times))

    def timed(self, stamp: float, lag: float) -> "Reading":
        """The same reading, whose points keep their times so that the odometry can deskew them."""
        return self._replace(clock=Clock(lag, self._times(stamp)))

    def _times(self, stamp: float) -> PointTimes | None:
        data = self.data.to_cloud() if isinstance(self.data, LaserScan) else self.data
        return None if self.camera else point_times(as_cloud(data), stamp)
