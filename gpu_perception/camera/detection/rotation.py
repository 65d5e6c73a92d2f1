"""A camera on its side. `degrees` is the clockwise turn that makes its pictures upright."""

import dataclasses

import numpy as np

from ...gpu.arrays import HostArray
from .types import Poses


def upright_size(width: int, height: int, degrees: int) -> tuple[int, int]:
    return (height, width) if degrees % 180 else (width, height)


def turn_back(poses: Poses, width: int, height: int, degrees: int) -> Poses:
    """From pixels of the upright picture to those of the source, which has that size."""

    def in_source(points: HostArray) -> HostArray:
        u, v = points[..., 0], points[..., 1]
        turned = {90: (v, height - u), 180: (width - u, height - v), 270: (width - v, u)}
        return np.stack(turned[degrees], axis=-1)

    corners = in_source(poses.boxes.reshape(-1, 2, 2))
    return dataclasses.replace(
        poses,
        boxes=np.hstack([corners.min(axis=1), corners.max(axis=1)]),
        keypoints=np.concatenate([in_source(poses.keypoints), poses.keypoints[..., 2:]], axis=2),
    )
