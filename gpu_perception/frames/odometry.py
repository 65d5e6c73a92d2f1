"""Where a frame on the robot is, and how it moves."""

from typing import NamedTuple

from ..gpu.arrays import HostArray

UNKNOWN_VARIANCE = 1e6


class OdometryState(NamedTuple):
    """As nav_msgs/Odometry."""

    child_frame: str
    pose: HostArray
    """4 × 4."""
    twist: HostArray
    pose_covariance: HostArray
    twist_covariance: HostArray

    @property
    def is_continuous(self) -> bool:
        """Whether the way from the pose before to this one is known."""
        return bool(self.twist_covariance[0, 0] < UNKNOWN_VARIANCE)
