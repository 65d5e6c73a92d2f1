"""Searches a picture in overlapping parts too, so that small things are large enough for the network.

A tile's edge cuts some objects. Such a piece gives way to a box that holds most of it, and pieces that
continue each other across a seam are joined.
"""

import math

import numpy as np

from ..gpu.arrays import HostArray
from .letterbox import Window
from .types import DetectorSettings, Poses

_OVERLAP = 0.2  # of a tile, at the least
_MOST_TILES = 256  # for a sliver of a picture
_AT_EDGE = 0.02  # of a tile's side; networks end a box a little short of the picture's edge
_MOSTLY = 0.6


def cut(whole: Window, count: int, aspect: float) -> list[Window]:
    """`count` tiles span the picture's shorter side. `aspect` is their width over their height."""
    if not count:
        return []
    largest = min(whole.height, whole.width / aspect)
    height = largest / (count - (count - 1) * _OVERLAP)
    width, height = max(round(height * aspect), 1), max(round(height), 1)
    lefts, tops = _starts(whole.width, width), _starts(whole.height, height)
    if not 1 < len(lefts) * len(tops) <= _MOST_TILES:
        return []
    return [Window(left, top, width, height) for top in tops for left in lefts]


def _starts(length: int, side: int) -> list[int]:
    steps = math.ceil((length - side) / (side * (1 - _OVERLAP)) - 0.02)  # not one more for a rounded pixel
    return np.linspace(0, length - side, steps + 1).round().astype(int).tolist()


def merge(found: list[Poses], windows: list[Window], settings: DetectorSettings) -> Poses:
    """Each window's results are in its own pixels. The first window is the whole picture."""
    boxes, scores, classes, keypoints = map(
        np.concatenate, zip(*(vars(one).values() for one in found), strict=True)
    )
    own_window = np.repeat(np.array(windows, np.float32), list(map(len, found)), axis=0)
    boxes += np.tile(own_window[:, :2], 2)
    keypoints[..., :2] += own_window[:, None, :2]

    is_piece = _touch_a_seam(boxes, own_window, windows[0])
    order = np.lexsort([np.where(is_piece, -_areas(boxes), -scores), is_piece])
    kept = np.zeros(len(boxes), bool)
    for i in order:
        others = np.flatnonzero(kept & (classes == classes[i]))
        sides = (
            np.minimum(boxes[others, 2:], boxes[i, 2:]) - np.maximum(boxes[others, :2], boxes[i, :2])
        ).clip(0)
        shared, area = sides.prod(axis=1), _areas(boxes[i])
        is_same = shared > settings.iou * (area + _areas(boxes[others]) - shared)
        if is_piece[i]:
            spans = np.maximum(boxes[others, 2:], boxes[i, 2:]) - np.minimum(boxes[others, :2], boxes[i, :2])
            continues = is_piece[others] & (shared > 0) & (sides > _MOSTLY * spans).any(axis=1)
            is_same |= continues | (shared > _MOSTLY * area)
        kept[i] = not is_same.any()
        if not kept[i] and is_piece[host := others[is_same.argmax()]]:
            boxes[host] = (
                *np.minimum(boxes[host, :2], boxes[i, :2]),
                *np.maximum(boxes[host, 2:], boxes[i, 2:]),
            )
            scores[host] = max(scores[host], scores[i])

    rows = np.flatnonzero(kept)
    rows = rows[np.argsort(-scores[rows], kind="stable")][: settings.max_detections]
    return Poses(boxes[rows], scores[rows], classes[rows], keypoints[rows])


def _touch_a_seam(boxes: HostArray, windows: HostArray, whole: Window) -> HostArray:
    starts, sizes = windows[:, :2], windows[:, 2:]
    ends, margins = starts + sizes, _AT_EDGE * sizes
    at_start = (starts > 0) & (boxes[:, :2] < starts + margins)
    at_end = (ends < whole[2:]) & (boxes[:, 2:] > ends - margins)
    return (at_start | at_end).any(axis=1)


def _areas(boxes: HostArray) -> HostArray:
    return (boxes[..., 2:] - boxes[..., :2]).prod(axis=-1)
