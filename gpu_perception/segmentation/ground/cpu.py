"""Ground segmentation on the CPU: the counterpart of ground.cu."""

import numpy as np
from scipy import ndimage

from ...frames import Cloud, Transform
from ...frames.cloud import valid_points
from ...gpu.arrays import HostArray
from ...labels import GROUND, NOT_GROUND
from ..results import spread_results
from ..types import Segmentation, SegmenterSettings
from . import grid
from .grid import NO_POINT, RINGS, SECTORS

_LEFT, _RIGHT = np.roll(np.arange(SECTORS), 1), np.roll(np.arange(SECTORS), -1)


class CpuGround:
    def segment(self, cloud: Cloud, transform: Transform | None, settings: SegmenterSettings) -> Segmentation:
        xyz = cloud.xyz()
        valid = valid_points(xyz, settings.min_range)
        xyz = xyz[:, valid]
        cells, heights = _locate(*(transform.rotate(xyz.clip(-1e30, 1e30)) if transform else xyz))

        lowest = np.full(RINGS * SECTORS, NO_POINT, np.int32)
        np.minimum.at(lowest, cells, heights)
        above = heights - lowest[cells]
        upright = np.zeros(RINGS * SECTORS, bool)
        upright[cells[(above > grid.UPRIGHT_FROM) & (above < grid.UPRIGHT_TO)]] = True

        in_flat, in_upright = grid.thicknesses(settings.ground_thickness)
        surface = _surface(
            lowest.reshape(RINGS, -1), upright.reshape(RINGS, -1), settings.max_slope, in_upright
        )
        top = surface.ravel() + np.where(upright, in_upright, in_flat)
        return spread_results(valid, np.where(heights <= top[cells], GROUND, NOT_GROUND), 1, settings)


def _locate(x: HostArray, y: HostArray, z: HostArray) -> tuple[HostArray, HostArray]:
    """Each point's cell and height."""
    offset = np.float32(grid.RING_OFFSET)
    with np.errstate(over="ignore"):
        ring = (np.sqrt(np.sqrt(x * x + y * y) + offset) - np.sqrt(offset)) * grid.RING_SCALE
        lean = y / np.maximum(np.abs(x) + np.abs(y), np.float32(1e-20))
        limit = np.float32(grid.HEIGHT_LIMIT)
        heights = np.floor((z * np.float32(1000)).clip(-limit, limit)).astype(np.int32) + grid.HEIGHT_LIMIT
    sector = np.where(x >= 0, 1 + lean, 3 - lean) * (SECTORS // 4)
    ring = np.minimum(ring, RINGS - 1).astype(np.intp)
    sector = np.minimum(sector, SECTORS - 1).astype(np.intp)
    return ring * SECTORS + sector, heights


def _surface(lowest: HostArray, upright: HostArray, max_slope: float, foot: int) -> HostArray:
    """The height of the ground in each cell."""
    flat = (lowest != NO_POINT) & ~upright
    firsts = np.sort(lowest[flat.argmax(axis=0), np.arange(SECTORS)][flat.any(axis=0)])
    if not len(firsts):
        return np.full_like(lowest, -NO_POINT)

    level = ceiling = floor = np.full(SECTORS, firsts[len(firsts) // 2])
    levels, trusted = np.empty_like(lowest), np.empty_like(flat)
    for ring, (outwards, sideways) in enumerate(zip(*grid.rises(max_slope), strict=True)):
        ceiling = np.minimum(ceiling, np.minimum(ceiling[_LEFT], ceiling[_RIGHT]) + sideways) + outwards
        floor = floor - outwards
        accepted = flat[ring] & (lowest[ring] <= ceiling + grid.KERB)
        trusted[ring] = accepted & (lowest[ring] >= floor - grid.UPRIGHT_FROM)
        height = np.maximum(lowest[ring], floor)
        ceiling = np.where(accepted, height, np.minimum(ceiling, height + foot))
        floor = np.where(accepted, height, floor)
        level = levels[ring] = np.where(accepted, height, np.minimum(level, ceiling))

    count, total = _window_sum(trusted), _window_sum(lowest * trusted)
    return np.where(trusted | (count == 0), levels, total // np.maximum(count, 1))


def _window_sum(values: HostArray) -> HostArray:
    window = np.ones(2 * grid.FILL_RADIUS + 1)
    around = ndimage.correlate1d(values.astype(np.int32), window, axis=1, mode="wrap")
    return ndimage.correlate1d(around, window, axis=0, mode="constant")
