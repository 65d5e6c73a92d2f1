"""What is drawn of one frame, and in which colours. All is in the robot's frame, and colours are BGR."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ..frames import Camera, Grid, Transform
from ..frames.labels import STRUCTURE_NAME, UNKNOWN
from ..gpu.arrays import HostArray

Colour = tuple[int, int, int]
BACKGROUND, FREE, OCCUPIED, GROUND = (22, 18, 16), (52, 58, 32), (90, 90, 240), (96, 92, 72)
STRUCTURE, STILL, NAMED, MOVING = (150, 130, 120), (205, 205, 205), (255, 200, 90), (0, 205, 255)
PATH = (130, 230, 110)


class Thing(NamedTuple):
    box: Sequence[float]
    """As a row of `Clusters.boxes`."""
    name: str
    velocity: Sequence[float] = (0, 0)

    @property
    def speed(self) -> float:
        return math.hypot(*self.velocity[:2])

    @property
    def is_named(self) -> bool:
        return self.name not in (UNKNOWN, STRUCTURE_NAME)

    @property
    def colour(self) -> Colour:
        return (
            MOVING if self.speed else NAMED if self.is_named else STILL if self.name == UNKNOWN else STRUCTURE
        )

    @property
    def has_caption(self) -> bool:
        return self.is_named or self.speed > 0

    @property
    def caption(self) -> str:
        return " ".join([self.name] * self.is_named + [f"{self.speed:.1f} m/s"] * (self.speed > 0))

    @property
    def corners(self) -> HostArray:
        """(8, 3): around its bottom, and then around its top."""
        x, y, z, length, width, height, yaw = self.box
        level = cv2.boxPoints(((x, y), (length, width), math.degrees(yaw))).tolist()
        return np.array([(*corner, z + side * height / 2) for side in (-1, 1) for corner in level])


class CameraShot(NamedTuple):
    picture: HostArray
    camera: Camera | None = None
    to_camera: Transform | None = None
    """Without this and `camera`, no boxes are drawn."""


class Snapshot(NamedTuple):
    seconds: float
    points: HostArray
    """(n, 3)."""
    owners: HostArray
    """Each point's place among the things; −1 for one that is none's, and −2 for the ground."""
    things: Sequence[Thing] = ()
    grid: Grid | None = None
    pose: HostArray | None = None
    """4 × 4, in the odometry's frame."""
    shots: Sequence[CameraShot] = ()


def blank(width: int, height: int) -> HostArray:
    return np.tile(np.array(BACKGROUND * width, np.uint8), (height, 1)).reshape(height, width, 3)


class Captions:
    """Writes texts on a picture, and leaves out those that would cover an earlier one."""

    def __init__(self, picture: HostArray) -> None:
        self._picture, self._taken = picture, np.zeros(picture.shape[:2], bool)

    def put(self, text: str, left: float, bottom: float, colour: Colour) -> None:
        (width, height), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 0.45, 1)
        rows, columns = self._taken.shape
        if not (text and -width < left < columns and -rows < bottom < rows):
            return
        x, y = int(np.clip(left, 2, max(columns - width - 2, 2))), int(max(bottom, height + 3))
        area = slice(y - height - 3, y + 4), slice(x - 2, x + width + 2)
        if not self._taken[area].any():
            self._taken[area], self._picture[area] = True, self._picture[area] // 4
            cv2.putText(self._picture, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, 0.45, colour, 1, cv2.LINE_AA)
