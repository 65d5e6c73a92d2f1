"""Searches a picture in overlapping parts too, so that small things are large enough for the network.

A tile's edge cuts some objects. Such a piece gives way to a box that holds most of it, and pieces that
continue each other across a seam are joined. There are few, so plain Python is quicker than NumPy.
"""

import functools
import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from ...gpu.arrays import HostArray
from .letterbox import Window
from .types import DetectorSettings, Poses

_OVERLAP = 0.2  # of a tile, at the least
_MOST_TILES = 256  # for a sliver of a picture
_AT_EDGE = 0.02  # of a tile's side; networks end a box a little short of the picture's edge
_MOSTLY = 0.6


@dataclass
class _Part:
    box: list[float]
    score: float
    class_number: int
    keypoints: HostArray
    """In the window's own pixels."""
    window: Window
    is_piece: bool

    def rank(self) -> tuple[bool, float]:
        """Whole boxes come first, the best first, and then the pieces, the largest first."""
        left, top, right, bottom = self.box
        return self.is_piece, -((right - left) * (bottom - top) if self.is_piece else self.score)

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


@functools.lru_cache(maxsize=64)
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
    parts: list[_Part] = []
    for own, window in zip(found, windows, strict=True):
        x, y = window.left, window.top
        for (left, top, right, bottom), score, number, keypoints in zip(
            own.boxes.tolist(), own.scores.tolist(), own.classes.tolist(), own.keypoints, strict=True
        ):
            box = [left + x, top + y, right + x, bottom + y]
            parts.append(
                _Part(box, score, number, keypoints, window, _touches_a_seam(box, window, windows[0]))
            )
    kept = _distinct(sorted(parts, key=_Part.rank), settings)
    kept = sorted(kept, key=lambda part: -part.score)[: settings.max_detections]

    keypoints = np.empty((len(kept), *found[0].keypoints.shape[1:]), np.float32)
    for row, part in enumerate(kept if keypoints.size else ()):
        keypoints[row] = part.keypoints + np.array([part.window.left, part.window.top, 0])
    return Poses(
        np.array([part.box for part in kept], np.float32).reshape(-1, 4),
        np.array([part.score for part in kept], np.float32),
        np.array([part.class_number for part in kept], np.int32),
        keypoints,
    )


def _distinct(parts: list[_Part], settings: DetectorSettings) -> list[_Part]:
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
    return [part for own in by_class.values() for part in own]


def _touches_a_seam(box: list[float], window: Window, whole: Window) -> bool:
    for axis in range(2):
        start, size = window[axis], window[2 + axis]
        end, margin = start + size, _AT_EDGE * size
        if (start > 0 and box[axis] < start + margin) or (
            end < whole[2 + axis] and box[2 + axis] > end - margin
        ):
            return True
    return False
