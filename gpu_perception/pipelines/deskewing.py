"""Deskews a sensor's frames with the robot's odometry, where that can be trusted."""

import contextlib

import numpy as np

from ..frames import LaserScan, Transform, twist
from ..frames.point_times import TIME_FIELDS
from ..frames.transform_tree import LONGEST_ODOMETRY_GAP, MissingTransformError, TransformTree
from ..gpu.arrays import HostArray
from ..lidar.merging import Reading
from ..lidar.merging.laser_timing import TIMINGS, LaserTiming
from ..lidar.merging.types import Motion
from ..wire import Header

_REVERSED = (
    "is not deskewed yet: it lists its rays in reverse, and its stamp's place in the sweep shows only when "
    "the robot's speed changes; or set laser_timing to reversed_start (RPLIDAR) or reversed_end (LD19)"
)


class Deskewer:
    """For one sensor. A frame that it cannot deskew keeps its points' times, for the odometry."""

    def __init__(self, fixed_frame: str, laser_timing: str) -> None:
        self._fixed, self._given_timing = fixed_frame, TIMINGS.get(laser_timing)
        self._laser = LaserTiming()
        self._last_scan: tuple[Header, LaserScan] | None = None
        self._last_motion: tuple[float, HostArray] | None = None  # its stamp and velocity

    def deskewed(self, reading: Reading, own: Header, merged: Header, tree: TransformTree) -> Reading:
        """Raises MissingTransformError if tf has not got so far."""
        scan = reading.data
        if isinstance(scan, LaserScan):
            timing = self._given_timing or self._laser.best(scan)
            reading = reading._replace(
                data=timing.applied_to(scan) if timing else scan._replace(time_increment=0)
            )

        def poses_at(seconds: HostArray) -> HostArray:
            in_fixed = self._poses(tree, own, seconds)
            return self._look_up(tree, merged, merged.nanoseconds).inverse().matrix @ in_fixed

        return reading.moving(poses_at, own.seconds)

    def timed(self, reading: Reading, own: Header, merged: Header, is_alone: bool) -> Reading:
        if isinstance(scan := reading.data, LaserScan):
            if timing := self._given_timing or (self._laser.best(scan) if self._fixed else None):
                scan = timing.applied_to(scan)
            elif is_alone:  # the odometry finds the order; the sweep's middle is never far from the stamp
                scan = scan._replace(first_time=-scan.time_increment * (len(scan.ranges) - 1) / 2)
            else:
                scan = scan._replace(time_increment=0)
            reading = reading._replace(data=scan)
        return reading.timed(own.seconds, (own.nanoseconds - merged.nanoseconds) / 1e9)

    def learn(self, reading: Reading, own: Header, tree: TransformTree) -> None:
        """From the scan before this one, since tf must reach beyond its sweep."""
        if not isinstance(scan := reading.data, LaserScan) or self._given_timing or self._laser.is_settled:
            return
        last, self._last_scan = self._last_scan, (own, scan)
        if last and 0 < abs(last[1].time_increment) * len(last[1].ranges) < 1:
            with contextlib.suppress(MissingTransformError):
                self._laser.learn(last[1], lambda seconds: self._poses(tree, last[0], seconds))

    def has_jumped(self, motion: Motion, stamp: float) -> bool:
        """Whether the fixed frame has, within this sweep."""
        if not motion.times:
            return False
        velocity = twist.log(twist.inverse(motion.poses[0]) @ motion.poses[-1]) / motion.times.duration
        last_stamp, last_velocity = self._last_motion or (stamp, velocity)
        elapsed = max(abs(stamp - last_stamp), motion.times.duration)
        if not twist.is_within_reach((velocity - last_velocity) * elapsed, elapsed, twist.WHEEL_JITTER):
            return True
        self._last_motion = stamp, velocity
        return False

    def problem(self, given: Reading, motion: Motion) -> str | None:
        if motion.times and motion.times.on_another_clock:
            return (
                f"has its field {motion.times.field} on another clock than its stamps, so each stamp is "
                "taken for the start of its sweep; set the driver to use one clock"
            )
        if motion.times or given.camera:
            return None
        if not isinstance(given.data, LaserScan):
            return (
                f"is not deskewed, since its points have no times in a field {', '.join(TIME_FIELDS)}; "
                "choose a point type with times in its driver, unless it is deskewed already or from a camera"
            )
        if not given.data.time_increment:
            return "is not deskewed, since its time_increment is 0; have its driver fill that in"
        return _REVERSED if self._laser.is_reversed else None

    def _poses(self, tree: TransformTree, own: Header, seconds: HostArray) -> HostArray:
        """The latest is looked up first, since it is the one that may be missing."""
        stamps = [own.nanoseconds + round(1e9 * offset) for offset in seconds.tolist()]
        return np.array([self._look_up(tree, own, stamp).matrix for stamp in reversed(stamps)])[::-1]

    def _look_up(self, tree: TransformTree, header: Header, stamp: int) -> Transform:
        return tree.look_up(self._fixed, header.frame_name, stamp, LONGEST_ODOMETRY_GAP)
