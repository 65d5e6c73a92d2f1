"""Naming's work on points, on the CPU: the counterpart of matching.cu."""

from typing import Any

import numpy as np

from ....gpu.arrays import HostArray
from ...classes import Limits
from . import constants as c
from .scene import MATCH, Picture, Scene

_f: Any = np.float32  # every operand, so that all rounds as on the GPU


class CpuNaming:
    def match(self, scene: Scene) -> tuple[HostArray, HostArray]:
        """A MATCH for each detection of all pictures, and the share of each cluster that is visible."""
        points = np.flatnonzero((scene.cluster_of >= 0) & (scene.cluster_of < len(scene.sizes)))
        xyz, cluster_of = scene.xyz.take(points, axis=1), scene.cluster_of[points]
        tops = np.full(len(scene.sizes), -np.inf, _f)
        if scene.heights:
            np.fmax.at(tops, cluster_of, scene.heights.floats()[points])
        tops = np.where(tops > -np.inf, tops, scene.boxes[:, 5])

        matches, visible = [], np.zeros(len(scene.sizes), _f)
        for picture in scene.pictures:
            seen, pixels = project(picture, xyz, scene.velocities[cluster_of].T)
            pixels, owners = _unhidden(pixels, cluster_of[seen], picture.lens.cell)
            counts = np.bincount(owners, minlength=len(tops)).astype(_f)
            visible = np.maximum(visible, counts / scene.sizes.astype(_f))
            matches += _match(picture, pixels, owners, counts, scene.boxes, tops)
        return np.array(matches, MATCH), visible


def project(picture: Picture, xyz: HostArray, velocities: HostArray) -> tuple[HostArray, HostArray]:
    """As `Lens.project`, of the points as they were when the picture was taken."""
    (x, y), z = xyz[:2] - velocities * _f(picture.lag), xyz[2]
    along_x, along_y, along_z, shift = picture.matrix.T[:, :, None]
    return picture.lens.project(((along_x * x + along_y * y) + along_z * z) + shift)


def _unhidden(pixels: HostArray, owners: HostArray, cell: float) -> tuple[HostArray, HostArray]:
    columns, rows = (pixels[:2] / _f(cell)).astype(int)
    cells, nearest = rows * c.CELLS + columns, np.full(c.CELLS**2, 2**63 - 1)
    np.minimum.at(nearest, cells, pixels[2].view(np.int32).astype(np.int64) << 32 | owners)
    depths = (nearest[cells] >> 32).astype(np.int32).view(_f)
    shown = (nearest[cells] & 0xFFFFFFFF == owners) | (pixels[2] < depths + _f(c.HIDDEN_BEYOND))
    return pixels.compress(shown, axis=1), owners[shown]


def _match(
    picture: Picture,
    pixels: HostArray,
    owners: HostArray,
    counts: HostArray,
    boxes: HostArray,
    tops: HostArray,
) -> list[tuple[int, float, int, float]]:
    focal, up = np.array(picture.lens[:2], _f), picture.upright_axis
    low, high = np.full((2, len(counts)), np.inf, _f), np.full((2, len(counts)), -np.inf, _f)
    for axis in range(2):
        np.minimum.at(low[axis], owners, pixels[axis])
        np.maximum.at(high[axis], owners, pixels[axis])
    margin = focal[:, None] * _f(c.OUTLINE_MARGIN)
    outlines, matches = np.vstack([low - margin, high + margin]), []

    for row in picture.found.table:
        box, limits = row[:4], Limits(*row[4:])
        inside = is_inside(pixels, box)
        within, depths = np.bincount(owners[inside], minlength=len(counts)), np.full(len(counts), np.inf, _f)
        np.minimum.at(depths, owners[inside], pixels[2, inside])
        met = np.flatnonzero(within >= c.FEWEST_POINTS)
        within, depths = within[met], depths[met]

        overlaps, shares = _iou(outlines[:, met], box), within.astype(_f) / counts[met]
        implied = picture.lens.height_at_a_metre(box, up) * depths
        weights = _ramp(overlaps / limits.fills, c.LEAST_OVERLAP, c.GOOD_OVERLAP)
        weights *= _ramp(shares / limits.fills, c.LEAST_SHARE, c.GOOD_SHARE)
        weights *= _plausibility(limits, boxes[met], tops[met], implied, depths)
        ranks = weights * (overlaps * shares)
        crowds = within * (
            (implied > limits.usual * _f(c.SHORTEST_IN_CROWD))
            & (implied < limits.highest * _f(c.TALLEST_IN_CROWD))
        )
        best = (met[ranks.argmax()], weights[ranks.argmax()]) if (ranks > 0).any() else (-1, 0)
        host = (met[crowds.argmax()], depths[crowds.argmax()]) if crowds.any() else (-1, 0)
        matches.append((*best, *host))
    return matches


def is_inside(pixels: HostArray, box: HostArray) -> HostArray:
    return (pixels[0] >= box[0]) & (pixels[0] <= box[2]) & (pixels[1] >= box[1]) & (pixels[1] <= box[3])


def _iou(outlines: HostArray, box: HostArray) -> HostArray:
    sides = np.minimum(outlines[2:], box[2:, None]) - np.maximum(outlines[:2], box[:2, None])
    shared, areas = sides.clip(0).prod(axis=0), (outlines[2:] - outlines[:2]).prod(axis=0)
    return shared / (areas + (box[2:] - box[:2]).prod() - shared)


def _plausibility(
    limits: Limits, boxes: HostArray, tops: HostArray, implied: HostArray, depths: HostArray
) -> HostArray:
    """`implied` is the detection's height at each cluster's depth."""
    tallest = np.maximum(tops, implied)
    weights = _ramp(np.where(depths < _f(c.CROPPED_WITHIN), tallest, tops), limits.lowest, limits.usual)
    weights *= _ramp(tallest, limits.highest * _f(c.OVERSIZE), limits.highest)
    weights *= _ramp(boxes[:, 3], limits.longest * _f(c.OVERSIZE), limits.longest)
    return weights * _ramp(boxes[:, 4], limits.widest * _f(c.OVERWIDTH), limits.widest)


def _ramp(values: HostArray, zero_at: float, one_at: float) -> HostArray:
    return ((values - _f(zero_at)) / (_f(one_at) - _f(zero_at))).clip(0, 1)
