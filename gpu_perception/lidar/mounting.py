"""Measures how a range sensor sits over the ground, from one of its frames. Lengths are metres."""

import math
from typing import NamedTuple

import numpy as np

from ..gpu.arrays import HostArray

_SAMPLES, _TRIALS, _FINALISTS = 3000, 1500, 20
_REACH = 15.0  # further out, the ground need not be one plane
_STEEPEST = math.radians(65)
_THICKNESS = 0.04
_LOWEST = 0.15  # any plane close by the sensor holds a part of some beam
_LEAST_SHARE = 0.03


class Mounting(NamedTuple):
    """Angles are radians, as in tf. A sensor that hangs upside down takes the ceiling for the ground."""

    height: float
    roll: float
    pitch: float


def measure_mounting(points: HostArray) -> Mounting | None:
    """From (n, 3) points with x forward and z up. None if they show no ground.

    The ground is a large plane with nothing beneath it. So is a wall, and the more level one wins.
    """
    with np.errstate(all="ignore"):
        ranges = np.linalg.norm(points, axis=1)
    points, rng = points[(ranges > 0.3) & (ranges < _REACH)].astype(float), np.random.default_rng(0)
    if len(points) < _SAMPLES * _LEAST_SHARE:
        return None
    # One for each voxel, or the nearest table would outweigh the floor.
    points = points[np.unique(np.floor(points / 0.1), axis=0, return_index=True)[1]]
    points = points[rng.permutation(len(points))[:_SAMPLES]]
    lower = points[np.argsort(points[:, 2])[: max(len(points) // 5, 3)]]
    a, b, c = np.hstack([some[rng.integers(len(some), size=(3, _TRIALS // 2))] for some in (points, lower)])
    normals = np.cross(b - a, c - a)
    normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-12)
    heights = -(normals * a).sum(axis=1)
    normals, heights = normals * np.sign(heights)[:, None], np.abs(heights)  # towards the sensor

    above = points @ normals.T + heights
    on, beneath = (np.abs(above) < _THICKNESS).mean(axis=0), (above < -5 * _THICKNESS).mean(axis=0)
    is_possible = (normals[:, 2] > math.cos(_STEEPEST)) & (heights > _LOWEST) & (on > _LEAST_SHARE)
    scores = np.where(is_possible, (on - 4 * beneath) * normals[:, 2] ** 4, 0)
    for best in np.argsort(-scores)[: min((scores > 0).sum(), _FINALISTS)]:
        ground = points[np.abs(above[:, best]) < _THICKNESS]
        is_bare = _is_bare(ground, points - above[:, best, None] * normals[best], above[:, best])
        if is_bare.mean() > 0.5:  # or the plane only cuts through walls and furniture
            return _fitted(ground[is_bare])
    return None


def _is_bare(ground: HostArray, feet: HostArray, heights: HostArray) -> HostArray:
    """False for the points at the foot of something."""
    from scipy.spatial import cKDTree

    distances, _ = cKDTree(feet[(np.abs(heights) > 3 * _THICKNESS) & (heights < 0.5)]).query(ground)
    return np.asarray(distances > 3 * _THICKNESS)


def _fitted(ground: HostArray) -> Mounting:
    centre = ground.mean(axis=0)
    normal = np.linalg.svd(ground - centre, full_matrices=False)[2][2]
    x, y, z = (normal * np.sign(normal[2])).tolist()
    return Mounting(-float(centre @ (x, y, z)), math.atan2(y, z), -math.asin(x))
