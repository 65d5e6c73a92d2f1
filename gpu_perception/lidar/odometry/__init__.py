"""Finds the robot's own motion by matching each scan to the ones before."""

from .odometry import LidarOdometry
from .types import Odometry, OdometrySettings

__all__ = ["LidarOdometry", "Odometry", "OdometrySettings"]
