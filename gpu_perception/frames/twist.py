"""Steady motion of a rigid body. A twist is x, y, z and then a rotation vector, along the body's own axes."""

import math
from collections.abc import Sequence

import numpy as np

from ..gpu.arrays import HostArray
from .transform import Transform

WHEEL_JITTER = 0.02, 0.01  # metres and radians by which a step of the robot's odometry may be off

_GREATEST_ACCELERATION = 15.0, 20.0  # metres and radians per second squared
_SMALL_ANGLE = 1e-6
_IDENTITY = np.eye(4)


def exp(twist: HostArray) -> HostArray:
    """The 4 × 4 pose that a body reaches with this twist in unit time. NumPy is slower for so few numbers."""
    *way, x, y, z = twist.tolist()
    angle = max(math.hypot(x, y, z), _SMALL_ANGLE)
    a, b = math.sin(angle) / angle, 2 * (math.sin(angle / 2) / angle) ** 2  # of Rodrigues' formula
    shift = _bent(way, (x, y, z), b, (1 - a) / angle**2)
    return np.array(
        [
            [1 - b * (y * y + z * z), b * x * y - a * z, b * x * z + a * y, shift[0]],
            [b * x * y + a * z, 1 - b * (x * x + z * z), b * y * z - a * x, shift[1]],
            [b * x * z - a * y, b * y * z + a * x, 1 - b * (x * x + y * y), shift[2]],
            [0.0, 0.0, 0.0, 1.0],
        ]
    )


def log(pose: HostArray) -> HostArray:
    """The inverse of `exp`."""
    *axis, cosine = Transform.of(pose).quaternion
    angle = max(2 * math.atan2(math.hypot(*axis), cosine), _SMALL_ANGLE)
    turn = [part * angle / math.sin(angle / 2) for part in axis]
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
    twice = _cross(turn, once := _cross(turn, way))
    return [way[i] + first * once[i] + second * twice[i] for i in range(3)]


def _cross(a: Sequence[float], b: Sequence[float]) -> list[float]:
    """NumPy's takes twenty times as long."""
    return [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
