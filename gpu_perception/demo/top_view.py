"""Draws a clustered cloud from above, with its objects and the free space."""

import math
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from ..frames.grid import FREE
from ..frames.labels import UNKNOWN
from ..gpu.arrays import HostArray

_WIDTH, _HEIGHT = 1400, 800
_MOVING, _NAMED, _STILL, _FREE = (0, 220, 255), (255, 255, 255), (140, 140, 140), (44, 52, 30)
_LEGEND = (
    ("moves, and where it is in a second", _MOVING),
    ("stands still, and has a name", _NAMED),
    ("stands still", _STILL),
    ("free in the grid", (132, 156, 90)),
)


def draw_top_view(points: HostArray, detections: list[Any], tracks: HostArray, grid: Any) -> HostArray:
    """x points right and y up. `points` has the fields of lidar/points. `grid` may be None."""
    points = points[np.isfinite(points["x"]) & np.isfinite(points["y"]) & np.isfinite(points["z"])]
    reach = np.percentile(np.hypot(points["x"], points["y"]), 97) if len(points) else 1
    scale = _WIDTH / 2 / max(float(reach), 1)

    def to_pixels(x: Any, y: Any) -> HostArray:
        return (
            np.column_stack([_WIDTH / 2 + scale * x, _HEIGHT / 2 - scale * y])
            .clip(-1e6, 1e6)
            .astype(np.int32)
        )

    picture = np.full((_HEIGHT, _WIDTH, 3), 16, np.uint8)
    if grid:
        _paint_free_space(picture, grid, scale)
    for layer, dot in (points[points["cluster"] < 0], 1), (points[points["cluster"] >= 0], 2):
        columns, rows = to_pixels(layer["x"], layer["y"]).T
        seen = (columns >= 0) & (rows >= 0) & (columns < _WIDTH - 1) & (rows < _HEIGHT - 1)
        colours = layer["rgb"][seen].astype("<u4").view(np.uint8).reshape(-1, 4)[:, :3]
        for down, right in np.ndindex(dot, dot):
            picture[rows[seen] + down, columns[seen] + right] = colours

    velocities = {str(track["id"]): (track["vx"], track["vy"]) for track in tracks if track["moving"]}
    for detection in detections:
        _draw_object(picture, to_pixels, detection, velocities.get(detection.id))
    for line, (text, colour) in enumerate(_LEGEND if grid else _LEGEND[:-1]):
        cv2.putText(
            picture, text, (12, 24 + 22 * line), cv2.FONT_HERSHEY_SIMPLEX, 0.55, colour, 1, cv2.LINE_AA
        )
    return picture


def _paint_free_space(picture: HostArray, grid: Any, scale: float) -> None:
    info, corner = grid.info, grid.info.origin.position
    is_free = np.reshape(grid.data, (info.height, info.width)) == FREE
    side = scale * info.resolution
    left, bottom = _WIDTH / 2 + scale * corner.x + side / 2, _HEIGHT / 2 - scale * corner.y - side / 2
    to_pixels = np.array([[side, 0, left], [0, -side, bottom]])
    picture[cv2.warpAffine(is_free.astype(np.uint8), to_pixels, (_WIDTH, _HEIGHT)) > 0] = _FREE


def _draw_object(
    picture: HostArray,
    to_pixels: Callable[..., HostArray],
    detection: Any,
    velocity: tuple[float, float] | None,
) -> None:
    centre, size, turn = (
        detection.bbox.center.position,
        detection.bbox.size,
        detection.bbox.center.orientation,
    )
    yaw, name = math.degrees(2 * math.atan2(turn.z, turn.w)), detection.results[0].hypothesis.class_id
    corners = to_pixels(*cv2.boxPoints(((centre.x, centre.y), (size.x, size.y), yaw)).T)
    colour = _MOVING if velocity else _STILL if name == UNKNOWN else _NAMED
    cv2.polylines(picture, [corners], True, colour, 2 if velocity else 1, cv2.LINE_AA)
    words = [] if name == UNKNOWN else [name]
    if velocity:
        ends = to_pixels(centre.x + np.array([0, velocity[0]]), centre.y + np.array([0, velocity[1]]))
        cv2.arrowedLine(picture, *ends.tolist(), colour, 2, cv2.LINE_AA)
        words.append(f"{math.hypot(*velocity):.1f} m/s")
    origin = (corners.min(axis=0) - (0, 7)).tolist()
    cv2.putText(picture, " ".join(words), origin, cv2.FONT_HERSHEY_SIMPLEX, 0.5, colour, 1, cv2.LINE_AA)
