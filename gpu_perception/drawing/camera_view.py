"""Draws the lidar's boxes into a camera's picture."""

import contextlib
import math

import cv2
import numpy as np

from ..core.errors import FrameError
from ..gpu.arrays import HostArray
from ..lidar.classes import CAR
from ..lidar.objects.naming.lens import Lens
from .scene import CameraShot, Captions, Thing, blank

_EDGES = np.array(
    [edge for i in range(4) for edge in ((i, (i + 1) % 4), (i + 4, (i + 1) % 4 + 4), (i, i + 4))]
)
_STEPS = np.linspace(0, 1, 25)[:, None]  # an edge may leave the picture, or be bent by the lens
_HIDDEN = 0.9  # of its outline


def draw_shot(shot: CameraShot, things: list[Thing], width: int, height: int) -> HostArray:
    """Fitted into that size. The picture is taken to be rectified."""
    scale = min(width / shot.picture.shape[1], height / shot.picture.shape[0])
    size = max(round(scale * shot.picture.shape[1]), 1), max(round(scale * shot.picture.shape[0]), 1)
    picture = cv2.resize(
        shot.picture, size, interpolation=cv2.INTER_AREA if scale < 0.5 else cv2.INTER_LINEAR
    )
    with contextlib.suppress(FrameError):  # a blank calibration
        _draw_boxes(picture, shot, things)
    pane, top, left = blank(width, height), (height - size[1]) // 2, (width - size[0]) // 2
    pane[top : top + size[1], left : left + size[0]] = picture
    return pane


def _draw_boxes(picture: HostArray, shot: CameraShot, things: list[Thing]) -> None:
    if not (shot.camera and shot.to_camera):
        return
    lens, captions = Lens.of(shot.camera, rectified=True), Captions(picture)
    stereo, scale = shot.camera.to_frame(), np.divide(picture.shape[1::-1], (lens.width, lens.height))
    is_covered = np.zeros(picture.shape[:2], np.uint8)
    captioned = [thing for thing in things if thing.has_caption]
    for thing in sorted(captioned, key=lambda one: math.hypot(*one.box[:2])):
        corners = shot.to_camera.apply(thing.corners)
        starts, ends = (stereo.undo(corners) if stereo else corners)[_EDGES.T, None]
        seen, pixels = lens.project((starts + _STEPS * (ends - starts)).reshape(-1, 3).T.astype(np.float32))
        places = np.minimum(pixels[:2].T * scale, np.subtract(picture.shape[1::-1], 1)).astype(np.int32)
        # A chair may stand within its table's box, but a vehicle hides what is behind it.
        if seen.any() and is_covered[places[:, 1], places[:, 0]].mean() < _HIDDEN:
            edges = np.split(places, seen.reshape(len(_EDGES), -1).sum(axis=1).cumsum())
            cv2.polylines(picture, list(filter(len, edges)), False, thing.colour, 1, cv2.LINE_AA)
            left, top = places.min(axis=0)
            captions.put(thing.caption, left, top - 6, thing.colour)
            if thing.box[3] > CAR.whole[0] / 1.5:
                cv2.fillConvexPoly(is_covered, cv2.convexHull(places), (1,))
