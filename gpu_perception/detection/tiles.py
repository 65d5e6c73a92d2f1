"""Searches a picture in overlapping parts too, so that small things are large enough for the network.

A tile's edge cuts some objects. Such a piece gives way to a box that holds most of it, and pieces that
continue each other across a seam are joined.
"""

import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from ..gpu.arrays import HostArray
from .letterbox import Window
from .types import DetectorSettings, Poses

_OVERLAP = 0.2  # of a tile, at the least
_MOST_TILES = 256  # for a sliver of a picture
_AT_EDGE = 0.02  # of a tile's side; networks end a box a little short of the picture's edge
_MOSTLY = 0.6


@dataclass
class _Part:
    row: int
    box: list[float]
    score: float
    class_number: int
    is_piece: bool

    def absorbs(self, other: "_Part", iou: float) -> bool:
        """Whether the other, which overlaps it, is the same thing. A piece then grows by it."""
        (a, b, c, d), (e, f, g, h) = self.box, other.box
        width, height, area = min(c, g) - max(a, e), min(d, h) - max(b, f), (g - e) * (h - f)
        shared, both = width * height, [min(a, e), min(b, f), max(c, g), max(d, h)]
        is_same = shared > iou * (area + (c - a) * (d - b) - shared)
        if other.is_piece:
            lines_up = width > _MOSTLY * (both[2] - both[0]) or height > _MOSTLY * (both[3] - both[1])
            is_same = is_same or shared > _MOSTLY * area or (self.is_piece and lines_up)
        if is_same and self.is_piece:
            self.box, self.score = both, max(self.score, other.score)
        return is_same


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
    parts = list(map(_Part, range(len(boxes)), *(one.tolist() for one in (boxes, scores, classes, is_piece))))
    kept = _distinct([parts[i] for i in order.tolist()], settings)
    rows = np.array([part.row for part in kept], int)
    boxes[rows], scores[rows] = (
        np.reshape([part.box for part in kept], (-1, 4)),
        [part.score for part in kept],
    )
    rows = rows[np.argsort(-scores[rows], kind="stable")][: settings.max_detections]
    return Poses(boxes[rows], scores[rows], classes[rows], keypoints[rows])


def _distinct(parts: list[_Part], settings: DetectorSettings) -> list[_Part]:
    """Whole boxes come first, the best first. Few overlap, so plain Python is quicker than NumPy."""
    by_class, count = defaultdict[int, list[_Part]](list), 0
    for part in parts:
        if count >= settings.max_detections and not part.is_piece:
            continue
        left, top, right, bottom = part.box
        for other in (others := by_class[part.class_number]):
            box = other.box
            overlaps = box[0] < right and left < box[2] and box[1] < bottom and top < box[3]
            if overlaps and other.absorbs(part, settings.iou):
                break
        else:
            others.append(part)
            count += 1
    return sorted((part for own in by_class.values() for part in own), key=lambda part: part.row)


def _touch_a_seam(boxes: HostArray, windows: HostArray, whole: Window) -> HostArray:
    starts, sizes = windows[:, :2], windows[:, 2:]
    ends, margins = starts + sizes, _AT_EDGE * sizes
    at_start = (starts > 0) & (boxes[:, :2] < starts + margins)
    at_end = (ends < whole[2:]) & (boxes[:, 2:] > ends - margins)
    return (at_start | at_end).any(axis=1)


def _areas(boxes: HostArray) -> HostArray:
    return (boxes[..., 2:] - boxes[..., :2]).prod(axis=-1)
