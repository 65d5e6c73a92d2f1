"""What goes into odometry and what comes out."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...frames import Cloud, Transform
from ...frames.ego_box import check_ego_box, ego_box_setting
from ...frames.point_times import PointTimes
from ...gpu.arrays import HostArray
from ...gpu.stage import RangeSettings


@dataclass(frozen=True)
class OdometrySettings(RangeSettings):
    ego_box: tuple[float, ...] = ego_box_setting()

    def __post_init__(self) -> None:
        super().__post_init__()
        check_ego_box(self.ego_box)


@dataclass(frozen=True)
class Odometry:
    """Covariances are 6 × 6, over x, y, z and the rotations about these axes."""

    pose: HostArray
    """4 × 4: from the cloud's frame to the odometry's."""
    twist: HostArray
    """(6,): metres and radians a second, along the axes of the cloud's frame."""
    pose_covariance: HostArray
    """Along the odometry's axes. It grows with every scan."""
    twist_covariance: HostArray
    lost: bool
    """Whether the scan matched nothing, so that the pose is only the prior's or the last velocity's."""
    continuous: bool
    """Whether what stands still lies where it did in the scan before, once both are moved by their poses."""
    cloud: Cloud
    """The scan, deskewed if it needed that."""


class Scan(NamedTuple):
    """What both devices take."""

    cloud: Cloud
    to_target: Transform
    """From the centre of its sensors to the frame of the ego box."""
    times: PointTimes | None
    settings: OdometrySettings


class Keyframe(NamedTuple):
    """An earlier scan, whose patches the device still has."""

    slot: int
    size: int
    """In patches."""
    pose: HostArray
    sweep: HostArray
    """The twist of its sensor from the first point to the last, by which it is deskewed."""


class Body(NamedTuple):
    """The face of something that may move by itself: a flat disc in the scan."""

    centre: HostArray
    normal: HostArray
    radius: float
    half_depth: float

    def holds(self, points: HostArray) -> HostArray:
        """Of (3, n) points."""
        offsets = points - self.centre[:, None]
        return (np.abs(self.normal @ offsets) < self.half_depth) & ((offsets**2).sum(axis=0) < self.radius**2)


class Guess(NamedTuple):
    """Where an alignment starts."""

    pose: HostArray
    reach: float
    turn: float
    """The metres and radians by which that may be wrong."""
    without: Body | None = None
    """Its patches have no say."""


class Alignment(NamedTuple):
    pose: HostArray
    patches: HostArray
    """float32, a column for each of the scan's; see the rows below. It lasts until the next alignment."""
    cell: float
    """The side of its smallest cells."""
    moments: list[float]
    """Sums over the patches, weighted by their fits: of 1, x, y, z, and x² + y² + z²."""
    hessian: HostArray
    """6 × 6: likewise of the outer products of how far each motion moves a patch along its normal."""


CENTRE, NORMAL = slice(0, 3), slice(3, 6)
FIT = 6  # from 1 if it lies on its match, to 0
ROWS = 7
