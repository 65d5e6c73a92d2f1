"""A camera's calibration, and the rays of its pixels."""

import functools
import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from ..core.errors import FrameError
from ..gpu.arrays import HostArray
from .transform import Transform

Size = tuple[int, int]
"""A picture's height and width."""

_COEFFICIENTS = {"plumb_bob": (4, 5, 8), "rational_polynomial": (8, 12, 14), "equidistant": (4,)}
_UNTIL_EXACT = cv2.TERM_CRITERIA_COUNT + cv2.TERM_CRITERIA_EPS, 100, 1e-3
_MOST_ERROR = 0.1  # pixels
_UNIT = tuple(np.eye(3).ravel().tolist())


@dataclass(frozen=True)
class Camera:
    """As sensor_msgs/CameraInfo. Matrices may be given in any shape; only `k` is needed.

    A rectified picture goes with P, and a raw one with K, D and R. Either way, points are in the frame of
    the rectified picture, and for the second camera of a stereo pair in that of the first.
    """

    k: Any
    height: int = 0
    width: int = 0
    """Of the pictures that it was calibrated with; 0 if that is unknown."""
    distortion_model: str = "plumb_bob"
    d: Any = ()
    r: Any = ()
    p: Any = ()
    binning: tuple[int, int] = (0, 0)
    """In x and y."""
    roi: tuple[int, int, int, int] = (0, 0, 0, 0)
    """x_offset, y_offset, height and width."""

    def __post_init__(self) -> None:
        for name, sizes in ("k", (9,)), ("d", range(15)), ("r", (0, 9)), ("p", (0, 12)):
            values = tuple(np.ravel(getattr(self, name)).astype(float).tolist())
            if len(values) not in sizes or not all(map(math.isfinite, values)):
                raise FrameError(f"the camera's {name.upper()} cannot be {list(values[:15])}")
            object.__setattr__(self, name, values)
        object.__setattr__(self, "binning", tuple(self.binning))
        object.__setattr__(self, "roi", tuple(self.roi))

    @property
    def size(self) -> Size:
        """Of its pictures, unless they are resized. If it is unknown, the axis is taken for the middle."""
        _, _, height, width = self.roi
        height, width = (
            height or self.height or round(2 * self.k[5]),
            width or self.width or round(2 * self.k[2]),
        )
        return max(height // max(self.binning[1], 1), 1), max(width // max(self.binning[0], 1), 1)

    def matrix(self, size: Size, rectified: bool = True) -> HostArray:
        """3 × 3, for a picture of that size: after the region of interest, binning, and any resizing."""
        matrix = (
            np.reshape(self.p, (3, 4))[:, :3] if rectified and self._has_p else np.reshape(self.k, (3, 3))
        )
        if min(matrix[0, 0], matrix[1, 1]) <= 0:
            raise FrameError("the camera is not calibrated: its camera info has no focal length")
        left, top, height, width = self.roi
        bin_x, bin_y = (max(pixels, 1) for pixels in self.binning)
        reduced = np.array([[1 / bin_x, 0, -left / bin_x], [0, 1 / bin_y, -top / bin_y], [0, 0, 1]])
        x = size[1] / ((width or self.width) // bin_x or size[1])
        y = size[0] / ((height or self.height) // bin_y or size[0])
        return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]]) @ reduced @ matrix

    def distortion(self, rectified: bool) -> tuple[str, tuple[float, ...]]:
        """The model and its coefficients; empty for a pinhole."""
        if rectified or not (any(self.d) or self.distortion_model == "equidistant"):
            return "", ()
        if len(self.d) not in _COEFFICIENTS.get(self.distortion_model, ()):
            raise FrameError(
                f"the distortion model {self.distortion_model!r} with {len(self.d)} coefficients is none of "
                f"{', '.join(_COEFFICIENTS)}; give rectified pictures"
            )
        return self.distortion_model, self.d

    def rays(self, pixels: HostArray, size: Size, rectified: bool = True) -> HostArray:
        """From (n, 2) pixels of such a picture to x / z and y / z, along that picture's own axes.

        They are NaN where the lens's model has no ray for the pixel, as in corners that were not calibrated.
        """
        matrix = self.matrix(size, rectified)
        model, coefficients = self.distortion(rectified)
        if not (model and len(pixels)):
            return (pixels - matrix[:2, 2]) / matrix.diagonal()[:2]
        given, lens, unmoved = (
            np.array(pixels, float, order="C")[:, None],
            np.array(coefficients),
            np.zeros(3),
        )
        is_fisheye = model == "equidistant"
        rays = (cv2.fisheye.undistortPoints if is_fisheye else _undistorted)(given, matrix, lens)
        project = cv2.fisheye.projectPoints if is_fisheye else cv2.projectPoints
        back = project(np.dstack([rays, np.ones(rays.shape[:2])]), unmoved, unmoved, matrix, lens)[0]
        return np.where(np.abs(back - given).max(axis=2) < _MOST_ERROR, rays[:, 0], np.nan)

    def to_frame(self, rectified: bool = True) -> Transform | None:
        """From a picture's own axes to the camera's frame. None unless the camera is one of a stereo pair."""
        rotation = _UNIT if rectified or not any(self.r) else self.r
        baseline = (self.p[3] / self.p[0], self.p[7] / self.p[5], 0) if self._has_p else (0, 0, 0)
        if rotation == _UNIT and not any(baseline):
            return None
        return Transform(np.reshape(rotation, (3, 3)), -np.array(baseline))

    @functools.cached_property
    def _has_p(self) -> bool:
        return bool(self.p) and min(self.p[0], self.p[5]) > 0


def _undistorted(pixels: HostArray, matrix: HostArray, lens: HostArray) -> HostArray:
    """OpenCV's usual five iterations leave several pixels of error in a wide lens's corners."""
    if iterate := getattr(cv2, "undistortPointsIter", None):  # before OpenCV 5
        return iterate(pixels, matrix, lens, None, None, _UNTIL_EXACT)
    return cv2.undistortPoints(pixels, matrix, lens, criteria=_UNTIL_EXACT)  # type: ignore[call-overload,unused-ignore]
