"""Rigid transforms between frames."""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..core.errors import FrameError
from ..gpu.arrays import HostArray, as_array, to_host


class Transform(NamedTuple):
    """The kernels apply only the rotation, so that float32 keeps its digits far from a map's origin."""

    rotation: HostArray
    translation: HostArray

    @classmethod
    def identity(cls) -> "Transform":
        return cls(np.eye(3), np.zeros(3))

    @classmethod
    def of(cls, matrix: HostArray) -> "Transform":
        """Unchecked."""
        return cls(matrix[:3, :3], matrix[:3, 3])

    @classmethod
    def from_quaternion(cls, translation: Sequence[float], quaternion: Sequence[float]) -> "Transform":
        """Of x, y, z, w, which need not be normalised."""
        length = math.hypot(*quaternion)
        x, y, z, w = (part / length for part in quaternion)
        rotation = [
            [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)],
            [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)],
            [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)],
        ]
        return cls(np.array(rotation), np.array(translation))

    @property
    def quaternion(self) -> tuple[float, ...]:
        """x, y, z, w."""
        (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = self.rotation.tolist()
        multiples = [
            (1 + xx - yy - zz, xy + yx, xz + zx, zy - yz),
            (xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx),
            (xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy),
            (zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz),
        ]
        longest = multiples[max(range(4), key=lambda i: multiples[i][i])]
        length = math.copysign(math.hypot(*longest), longest[3])
        return tuple(part / length for part in longest)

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

    def then(self, other: "Transform") -> "Transform":
        return Transform(other.rotation @ self.rotation, other.apply(self.translation))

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
    rows = matrix.tolist()  # NumPy is slower for so few numbers
    if not (math.isfinite(sum(map(sum, rows))) and _is_orthonormal(rows[:3])):
        raise FrameError("transform must be a finite rotation and translation")
    if len(rows) == 4 and any(rows[3][:3]):
        raise FrameError("transform's last row must be 0, 0, 0, 1; is it transposed?")
    return Transform(matrix[:3, :3].astype(np.float64), matrix[:3, 3].astype(np.float64))


def _is_orthonormal(rows: list[list[float]]) -> bool:
    pairs = itertools.combinations_with_replacement(rows, 2)
    return all(abs(a[0] * b[0] + a[1] * b[1] + a[2] * b[2] - (a is b)) < 1e-2 for a, b in pairs)
