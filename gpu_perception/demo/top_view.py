"""Draws a clustered cloud and its boxes from above."""

import math
from typing import Any

import cv2
import numpy as np

from ..gpu.arrays import HostArray

_WIDTH, _HEIGHT = 1400, 800
_WHITE = (230, 230, 230)


def draw_top_view(points: HostArray, detections: list[Any], tracks: HostArray) -> HostArray:
    """x points right and y up. `points` has the fields of lidar/points."""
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
    for layer, dot in (points[points["cluster"] < 0], 1), (points[points["cluster"] >= 0], 2):
        columns, rows = to_pixels(layer["x"], layer["y"]).T
        seen = (columns >= 0) & (rows >= 0) & (columns < _WIDTH - 1) & (rows < _HEIGHT - 1)
        colours = layer["rgb"][seen].astype("<u4").view(np.uint8).reshape(-1, 4)[:, :3]
        for down, right in np.ndindex(dot, dot):
            picture[rows[seen] + down, columns[seen] + right] = colours

    for track in tracks[np.hypot(tracks["vx"], tracks["vy"]) > 0.5]:  # an arrow is one second long
        ends = to_pixels(
            track["x"] + np.array([0, track["vx"]]), track["y"] + np.array([0, track["vy"]])
        ).tolist()
        cv2.arrowedLine(picture, *ends, (0, 220, 255), 2, cv2.LINE_AA)
    for detection in detections:
        centre = detection.bbox.center.position
        size = detection.bbox.size
        turn = detection.bbox.center.orientation
        yaw = math.degrees(2 * math.atan2(turn.z, turn.w))
        corners = to_pixels(*cv2.boxPoints(((centre.x, centre.y), (size.x, size.y), yaw)).T)
        cv2.polylines(picture, [corners], True, _WHITE, 1, cv2.LINE_AA)
        name = detection.results[0].hypothesis.class_id
        object_sized = 0.3 < size.x < 12 and size.z < 4  # walls and their shreds go without
        if object_sized and (caption := f"{name if name != 'object' else ''} {detection.id}".strip()):
            origin = (corners.min(axis=0) - (0, 4)).tolist()
            cv2.putText(picture, caption, origin, cv2.FONT_HERSHEY_SIMPLEX, 0.4, _WHITE, 1, cv2.LINE_AA)
    return picture
