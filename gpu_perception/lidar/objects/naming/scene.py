"""A scan's clusters and the pictures' detections, as both devices take and answer them."""

from typing import NamedTuple

import numpy as np

from ....frames import Column, as_transform
from ....gpu.arrays import Array, HostArray
from ...clustering.types import Sweep
from .lens import Lens
from .types import CameraView, NamedBoxes

MATCH = np.dtype([("cluster", "i4"), ("weight", "f4"), ("host", "i4"), ("host_depth", "f4")])
"""For each detection: its cluster, and the one with most points that it could be a part of. Or -1."""


class Picture(NamedTuple):
    found: NamedBoxes
    lens: Lens
    matrix: HostArray
    """float32 (3, 4): from the sweep's points to the camera's own axes."""
    lag: float

    @classmethod
    def of(cls, view: CameraView, sweep: Sweep, rectified: bool) -> "Picture":
        transform, matrix = as_transform(view.transform), np.empty((3, 4), np.float32)
        assert transform
        rotation, shift = transform.rotation, transform.apply(sweep.viewpoint)
        if stereo := view.camera.to_frame(rectified):
            rotation, shift = stereo.rotation.T @ rotation, stereo.undo(shift)
        matrix[:, :3], matrix[:, 3] = rotation, shift
        return cls(view.found, Lens.of(view.camera, rectified), matrix, view.lag)

    @property
    def upright_axis(self) -> int:
        """0 for a camera on its side, else 1."""
        return int(abs(self.matrix.item(1, 2)) >= abs(self.matrix.item(0, 2)))


class Scene(NamedTuple):
    pictures: list[Picture]
    xyz: Array
    cluster_of: Array
    heights: Column | None
    sizes: HostArray
    """This and the next two are for the largest clusters only."""
    boxes: HostArray
    velocities: HostArray
    """float32 (m, 2)."""
