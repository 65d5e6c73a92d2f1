"""A camera's intrinsics."""

from typing import NamedTuple

import numpy as np

from ..gpu.arrays import HostArray


class Calibration(NamedTuple):
    height: int
    width: int
    """Of the pictures that it was made with; 0 if that is unknown."""
    matrix: HostArray
    """K, 3 × 3."""

    def matrix_at(self, height: int, width: int) -> HostArray:
        """For the same view at another resolution."""
        x, y = width / (self.width or width), height / (self.height or height)
        return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]]) @ self.matrix
