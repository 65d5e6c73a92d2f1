"""Tells the stages that remember where the robot is: by lidar odometry, or else by tf."""

import math
from typing import NamedTuple

import numpy as np

from ..frames import Transform, twist
from ..frames.odometry import OdometryState
from ..gpu.arrays import HostArray
from ..wire import Header
from .inputs import odometry_input
from .matcher import Match
from .parts import Parts
from .settings import OdometryTopicSettings

_LONGEST_LAG = 0.05  # seconds between a scan and its pose
_LEVELLING_TIME = 100.0  # seconds


class Placement(NamedTuple):
    to_fixed: Transform | None
    """From the target frame. None if the robot's motion is not known at all."""
    twist: HostArray | None = None
    """Of the target frame. None if the fixed frame is one in tf."""
    is_continuous: bool = True
    """If not, this fixed frame is another than the last frame's."""


class Localiser:
    def __init__(self, parts: Parts, fixed_frame: str, is_needed: bool = True) -> None:
        topic = parts.settings(OdometryTopicSettings).odometry_topic
        self.input = odometry_input(topic) if topic and is_needed else None
        self.tf_frame = fixed_frame if is_needed and not topic else ""
        """The second of the pipeline's `tf_frames`."""
        self._warnings = parts.warnings
        self._last_stamp: int | None = None
        self._to_fixed = np.eye(4)  # from the odometry's frame

    def place(self, match: Match, header: Header) -> Placement:
        """`header` has the target frame."""
        if not self.input:
            return Placement(match.transforms[1])
        last_stamp, self._last_stamp = self._last_stamp, None
        history = match.matcher.history(self.input, until=header, timeout=match.timeout)
        now = header.nanoseconds
        stamp, state = min(
            reversed(history), key=lambda one: abs(one[0].nanoseconds - now), default=(header, None)
        )
        lag = (now - stamp.nanoseconds) / 1e9
        if not state or abs(lag) > _LONGEST_LAG:
            problem = f"no pose has come on {self.input.name} for this scan, so earlier ones are forgotten"
            self._warnings.set("odometry", problem)
            return Placement(Transform.identity(), np.zeros(6), is_continuous=False)
        self._warnings.set("odometry", None)
        self._last_stamp = stamp.nanoseconds

        pose, velocity = _of_target(state, lag, match, header)
        if last_stamp is None or not _is_unbroken(history, last_stamp, stamp.nanoseconds):
            self._to_fixed = twist.inverse(pose)
            return Placement(Transform.identity(), velocity, is_continuous=False)
        self._level(self._to_fixed @ pose, (stamp.nanoseconds - last_stamp) / 1e9)
        return Placement(Transform.of(self._to_fixed @ pose), velocity)

    def _level(self, pose: HostArray, elapsed: float) -> None:
        """An odometry's frame tilts as it drifts. Ours turns about the robot, too slowly to seem a motion."""
        (up_x, x), (up_y, y), (_, z) = pose[:3, 2:].tolist()
        share = -math.expm1(-elapsed / _LEVELLING_TIME)
        roll, pitch = share * up_y, -share * up_x
        about_the_robot = np.array([-z * pitch, z * roll, x * pitch - y * roll, roll, pitch, 0.0])
        self._to_fixed = twist.exp(about_the_robot) @ self._to_fixed


def _of_target(state: OdometryState, lag: float, match: Match, header: Header) -> tuple[HostArray, HostArray]:
    """The target frame's pose and twist at the scan's stamp."""
    pose = state.pose @ twist.exp(lag * state.twist) if lag else state.pose
    (to_child,) = match.matcher.transforms([state.child_frame], header)
    if not to_child:
        return pose, state.twist
    return pose @ to_child.matrix, twist.adjoint(to_child.inverse().matrix) @ state.twist


def _is_unbroken(history: list[tuple[Header, OdometryState]], start: int, end: int) -> bool:
    """A node that is busy leaves scans out, and the break may have been in one of those."""
    return start <= end and all(state.is_continuous for at, state in history if start < at.nanoseconds <= end)
