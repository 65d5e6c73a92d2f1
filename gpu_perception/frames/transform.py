"""Rigid transforms between frames."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..errors import FrameError
from ..gpu.arrays import HostArray, as_array, to_host


class Transform(NamedTuple):
    """The kernels apply only the rotation, so that float32 keeps its digits far from a map's origin."""

    rotation: HostArray
    translation: HostArray

    @property
    def yaw(self) -> float:
        return math.atan2(self.rotation[1, 0], self.rotation[0, 0])

    @property
    def matrix(self) -> HostArray:
        """4 × 4."""
        matrix = np.eye(4)
        matrix[:3, :3], matrix[:3, 3] = self
        return matrix

    def apply(self, points: HostArray) -> HostArray:
        """To one point or an (n, 3) array, in float64."""
        return points @ self.rotation.T + self.translation

    def undo(self, points: HostArray) -> HostArray:
        """The inverse of `apply`."""
        return (points - self.translation) @ self.rotation

    def inverse(self) -> "Transform":
        return Transform(self.rotation.T, self.undo(np.zeros(3)))

    def rotate(self, xyz: HostArray) -> HostArray:
        """A float32 (3, n) array, rounded as `rotate` in cloud.cuh rounds it."""
        x, y, z = self.rotation.astype(np.float32).T[:, :, None]
        with np.errstate(over="ignore", invalid="ignore"):
            return (x * xyz[0] + y * xyz[1]) + z * xyz[2]


def as_transform(matrix: Any) -> Transform | None:
    """From a 4 × 4 or 3 × 4 matrix."""
    if matrix is None or isinstance(matrix, Transform):
        return matrix
    matrix = to_host(as_array(matrix, "transform"))
    if matrix.shape not in ((4, 4), (3, 4)) or matrix.dtype.kind not in "fiu":
        raise FrameError(f"transform must be a 4 × 4 matrix of numbers, not {matrix.dtype} {matrix.shape}")
    rotation, translation = matrix[:3, :3].astype(np.float64), matrix[:3, 3].astype(np.float64)
    if not (np.isfinite(matrix).all() and np.abs(rotation @ rotation.T - np.eye(3)).max() < 1e-2):
        raise FrameError("transform must be a finite rotation and translation")
    if len(matrix) == 4 and matrix[3, :3].any():
        raise FrameError("transform's last row must be 0, 0, 0, 1; is it transposed?")
    return Transform(rotation, translation)
