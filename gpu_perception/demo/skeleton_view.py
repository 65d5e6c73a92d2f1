"""Draws 3D skeletons from the front and from above."""

from typing import Any

import cv2
import numpy as np

from ..gpu.arrays import HostArray

_SIDE = 500
_GREY = (200, 200, 200)


def draw_skeletons(markers: list[Any]) -> HostArray:
    """`markers` are line lists in a camera's optical frame."""
    people = [np.array([(point.x, point.y, point.z) for point in marker.points]) for marker in markers]
    low, high = np.vstack(people).min(axis=0), np.vstack(people).max(axis=0)
    scale = 0.8 * _SIDE / max((high - low).max(), 0.1)
    views = []
    for title, down, sign in (
        ("from the front", 1, 1),
        (f"from above, {low[2]:.1f} to {high[2]:.1f} m away", 2, -1),
    ):
        view = np.full((_SIDE, _SIDE, 3), 16, np.uint8)
        cv2.putText(view, title, (10, 24), cv2.FONT_HERSHEY_SIMPLEX, 0.5, _GREY, 1, cv2.LINE_AA)
        for marker, ends in zip(markers, people, strict=True):
            pixels = _SIDE / 2 + scale * (ends - (low + high) / 2)[:, [0, down]] * (1, sign)
            colour = [255 * part for part in (marker.color.b, marker.color.g, marker.color.r)]
            cv2.polylines(view, pixels.astype(np.int32).reshape(-1, 2, 2), False, colour, 2, cv2.LINE_AA)
        views.append(view)
    return np.hstack(views)
