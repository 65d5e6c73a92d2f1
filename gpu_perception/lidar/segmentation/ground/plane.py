"""Step 2, second half: the elected plane is refined and checked."""

from typing import NamedTuple

import numpy as np

from ....gpu.arrays import HostArray
from . import constants as c
from .vote import Samples, elect_plane


class Plane(NamedTuple):
    slope_x: float
    slope_y: float
    height: float
    """At the origin."""
    roughness: float = 0
    """The thickness that its own returns need."""
    inliers: int = 0

    def at(self, x: HostArray, y: HostArray) -> HostArray:
        return (self.slope_x * x + self.slope_y * y) + self.height

    def is_steeper(self, slope: float) -> bool:
        x, y, limit = np.array([self.slope_x, self.slope_y, slope], np.float32)
        return bool(x * x + y * y > limit * limit)


def find_plane(samples: Samples, step: float) -> Plane | None:
    plane = Plane(*elect_plane(samples, step))
    for refit in range(c.REFITS):
        plane = _refit(samples, plane, (c.BAND + c.BAND_SLOPE * samples.ranges) / (1 << refit))
    return None if plane.is_steeper((c.TILTS + 1) * step) else _verify(samples, plane)


def with_known_floor(seen: Plane | None, floor: float) -> Plane:
    same = seen and abs(np.float32(seen.height - floor)) <= np.float32(c.FLOOR_TOLERANCE)
    return (
        seen
        if seen and same and not seen.is_steeper(c.FLOOR_TILT)
        else Plane(0, 0, floor, seen.roughness if seen else 0)
    )


def count_on_floor(samples: Samples, floor: float) -> int:
    """The flat samples at that height, with room for a mount that is slightly off."""
    return int((samples.flat & (np.abs(samples.z - floor) <= c.INLIER + c.BAND_SLOPE * samples.ranges)).sum())


def _millimetres(metres: HostArray) -> HostArray:
    return np.rint(metres * 1000).astype(np.int64)


def _refit(samples: Samples, plane: Plane, band: HostArray) -> Plane:
    """Weighted least squares on the flat samples within the band."""
    residuals = samples.z - plane.at(samples.x, samples.y)
    near = samples.flat & (np.abs(residuals) <= band)
    if not near.any():
        return plane
    weights = samples.weights[near]
    x, y, z = (_millimetres(part[near]) for part in (samples.x, samples.y, residuals))
    share = 1 / float(weights.sum())
    mean_x, mean_y, mean_z, xx, xy, yy, xz, yz = (
        float(weights @ term) * share for term in (x, y, z, x * x, x * y, y * y, x * z, y * z)
    )
    damping = float(np.float32(c.DAMPING)) * 1e6
    xx, yy, xy = xx - mean_x * mean_x + damping, yy - mean_y * mean_y + damping, xy - mean_x * mean_y
    xz, yz = xz - mean_x * mean_z, yz - mean_y * mean_z
    determinant = xx * yy - xy * xy
    along_x, along_y = (xz * yy - yz * xy) / determinant, (yz * xx - xz * xy) / determinant
    lift = (mean_z - along_x * mean_x - along_y * mean_y) * 0.001
    refitted = plane.slope_x + along_x, plane.slope_y + along_y, plane.height + lift
    return Plane(*np.array(refitted, np.float32).tolist())


def _verify(samples: Samples, plane: Plane) -> Plane | None:
    """Some plane always wins. Where no ground is in sight, it is a slice through walls and furniture."""
    residuals, flat = samples.z - plane.at(samples.x, samples.y), samples.flat
    on_it = flat & (np.abs(residuals) <= c.INLIER + c.INLIER_SLOPE * samples.ranges)
    piercing = ~flat & (residuals < -(c.PIERCING_DEPTH + c.PIERCING_SLOPE * samples.ranges))
    inliers, by_wedge = int(on_it.sum()), np.bincount(samples.wedges[on_it])
    wedges, deep_wedges = (by_wedge > 0).sum(), (by_wedge >= c.DEEP_WEDGE).sum()

    supported = inliers >= c.FEWEST_INLIERS and (8 if deep_wedges >= 2 else 2) * inliers >= flat.sum()
    pierced = piercing.sum() > inliers or 2 * (samples.weights @ piercing) > samples.weights @ on_it
    wide = inliers >= c.MANY_INLIERS or (by_wedge >= c.LONG_WEDGE).sum() >= 2
    # A level beam draws a plane through the origin on anything, but only once in each direction.
    level_beam = plane.height > -c.HIGHEST_PLANE and (2 * deep_wedges <= wedges or 3 * inliers < len(flat))
    if not supported or (pierced and not wide) or level_beam or plane.height > c.HIGHEST_PLANE:
        return None
    span, scatter = (
        np.float32(_millimetres(np.abs(part[on_it])).sum()) / np.float32(1000 * inliers)
        for part in (samples.spans, residuals)
    )
    roughness = max(span * np.float32(c.SPAN_FACTOR), scatter * np.float32(c.SCATTER_FACTOR))
    return plane._replace(roughness=float(roughness), inliers=inliers)
