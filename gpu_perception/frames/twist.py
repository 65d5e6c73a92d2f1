"""Steady motion of a rigid body. A twist is x, y, z and then a rotation vector, along the body's own axes."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from ..gpu.arrays import HostArray

WHEEL_JITTER = 0.02, 0.01  # metres and radians by which a step of the robot's odometry may be off

_GREATEST_ACCELERATION = 15.0, 20.0  # metres and radians per second squared
_SMALL_ANGLE = 1e-4
_IDENTITY = np.eye(4)


def exp(twist: HostArray) -> HostArray:
    """The 4 × 4 pose that a body reaches with this twist in unit time."""
    x, y, z, *turn = twist.tolist()
    angle = max(math.hypot(*turn), _SMALL_ANGLE)
    pose = _IDENTITY.copy()
    pose[:3, :3] = cv2.Rodrigues(twist[3:])[0]
    pose[:3, 3] = _bent(
        (x, y, z), turn, (1 - math.cos(angle)) / angle**2, (angle - math.sin(angle)) / angle**3
    )
    return pose


def log(pose: HostArray) -> HostArray:
    """The inverse of `exp`."""
    turn = cv2.Rodrigues(pose[:3, :3])[0].ravel().tolist()
    angle = max(math.hypot(*turn), _SMALL_ANGLE)
    second_order = (1 - angle / 2 / math.tan(angle / 2)) / angle**2
    return np.array([*_bent(pose[:3, 3].tolist(), turn, -0.5, second_order), *turn])


def inverse(pose: HostArray) -> HostArray:
    inverted = _IDENTITY.copy()
    inverted[:3, :3] = pose[:3, :3].T
    inverted[:3, 3] = -pose[:3, 3] @ pose[:3, :3]
    return inverted


def adjoint(pose: HostArray) -> HostArray:
    """6 × 6: takes twists from the frame that `pose` leads from to the one that it leads to."""
    matrix = np.zeros((6, 6))
    matrix[:3, :3] = matrix[3:, 3:] = pose[:3, :3]
    matrix[:3, 3:] = cross_matrix(pose[:3, 3]) @ pose[:3, :3]
    return matrix


def lengths(twist: HostArray) -> tuple[float, float]:
    """Of its shift and of its turn."""
    parts = twist.tolist()
    return math.hypot(*parts[:3]), math.hypot(*parts[3:])


def is_within_reach(change: HostArray, elapsed: float, jitter: tuple[float, float]) -> bool:
    """Whether a vehicle's step of so many seconds may differ by `change` from the one before."""
    limits = zip(lengths(change), jitter, _GREATEST_ACCELERATION, strict=True)
    return all(length < least + acceleration * elapsed**2 for length, least, acceleration in limits)


def cross_matrix(vector: HostArray) -> HostArray:
    x, y, z = vector.tolist()
    return np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])


def _bent(way: Sequence[float], turn: Sequence[float], first: float, second: float) -> list[float]:
    once = _cross(turn, way)
    return [a + first * b + second * c for a, b, c in zip(way, once, _cross(turn, once), strict=True)]


def _cross(a: Sequence[float], b: Sequence[float]) -> list[float]:
    """NumPy's takes twenty times as long."""
    return [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
