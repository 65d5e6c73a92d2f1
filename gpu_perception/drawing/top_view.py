"""Draws a frame from above, with the robot in the middle, x to the right and y up."""

import cv2
import numpy as np

from ..frames import Grid, grid
from ..frames.labels import UNKNOWN
from ..gpu.arrays import HostArray
from . import scene
from .scene import Captions, Snapshot

_SECTORS = 720
_PIXEL = np.dtype("V3")  # quicker to copy than three numbers
_FINE = 4  # bits after the point, so that boxes do not jump by whole pixels


class TopView:
    def __init__(self, width: int, height: int, reach: float) -> None:
        """`reach` is the metres from the middle to the left and right edges."""
        self._size, self._scale = (width, height), width / 2 / reach

    def draw(self, frame: Snapshot, path: HostArray) -> HostArray:
        picture = scene.blank(*self._size)
        if frame.grid:
            self._paint_grid(picture, frame.grid)
        else:
            self._paint_open_ground(picture, frame)
        self._paint_points(picture, frame)
        self._lines(picture, path[None], False, scene.PATH, 2)
        cv2.circle(picture, (self._size[0] // 2, self._size[1] // 2), 5, scene.PATH, cv2.FILLED, cv2.LINE_AA)

        plain = [one.corners[:4] for one in frame.things if one.name == UNKNOWN and not one.speed]
        self._lines(picture, np.reshape(plain, (-1, 4, 3)), True, scene.GROUND, 1)
        captioned = [thing for thing in frame.things if thing.has_caption]
        for thing in captioned:
            self._lines(picture, thing.corners[None, :4], True, thing.colour, 2 if thing.speed else 1)
            if thing.speed:
                ends = self._pixels(np.cumsum([thing.box[:2], thing.velocity[:2]], axis=0)).astype(int)
                cv2.arrowedLine(picture, *ends.tolist(), thing.colour, 2, cv2.LINE_AA, tipLength=0.15)
        captions = Captions(picture)
        self._explain(picture, captions, frame)
        for thing in sorted(captioned, key=lambda one: not one.speed):
            left, top = self._pixels(thing.corners).min(axis=0)
            if top > 0:
                captions.put(thing.caption, left, top - 6, thing.colour)
        return picture

    def _pixels(self, places: HostArray) -> HostArray:
        return (places[..., :2] * (self._scale, -self._scale) + np.divide(self._size, 2)).clip(-1e5, 1e5)

    def _lines(
        self, picture: HostArray, places: HostArray, closed: bool, colour: scene.Colour, pen: int
    ) -> None:
        corners = (self._pixels(places) * 2**_FINE).astype(np.int32)
        cv2.polylines(picture, list(corners), closed, colour, pen, cv2.LINE_AA, _FINE)

    def _paint_grid(self, picture: HostArray, found: Grid) -> None:
        side, ((left, bottom),) = self._scale * found.resolution, self._pixels(np.array([found.origin]))
        colours = np.full((256, 3), scene.BACKGROUND, np.uint8)
        colours[[grid.FREE, grid.OCCUPIED]] = scene.FREE, scene.OCCUPIED
        placed = np.array([[side, 0, left + side / 2], [0, -side, bottom - side / 2]])
        cells = colours[found.cells.view(np.uint8)]
        cv2.warpAffine(cells, placed, self._size, picture, cv2.INTER_NEAREST, cv2.BORDER_TRANSPARENT)

    def _paint_open_ground(self, picture: HostArray, frame: Snapshot) -> None:
        """Up to the nearest thing in each direction, or else to the last return from the ground."""
        if not frame.things:
            return
        x, y, _ = frame.points.T
        sectors, ranges = (np.arctan2(y, x) * (_SECTORS / 2 / np.pi) % _SECTORS).astype(int), np.hypot(x, y)
        sectors, is_ground = sectors % _SECTORS, frame.owners == -2
        nearest, farthest = np.full(_SECTORS, np.inf, ranges.dtype), np.zeros(_SECTORS, ranges.dtype)
        np.minimum.at(nearest, sectors[frame.owners >= 0], ranges[frame.owners >= 0])
        np.maximum.at(farthest, sectors[is_ground], ranges[is_ground])
        angles = (np.arange(_SECTORS) + 0.5) * (2 * np.pi / _SECTORS)
        free = np.where(nearest < np.inf, nearest, farthest)
        free = np.where(free > 0, free, np.minimum(np.roll(free, 1), np.roll(free, -1)))
        outline = self._pixels(free[:, None] * np.column_stack([np.cos(angles), np.sin(angles)]))
        cv2.fillPoly(picture, [outline.astype(np.int32)], scene.FREE)

    def _paint_points(self, picture: HostArray, frame: Snapshot) -> None:
        (width, height), (x, y, _) = self._size, frame.points.T
        columns, rows = (
            (offsets + side / 2).clip(-1, side).astype(np.int32)
            for offsets, side in ((x * self._scale, width), (y * -self._scale, height))
        )
        others = scene.STRUCTURE if frame.things else scene.STILL
        colours = np.array([*(thing.colour for thing in frame.things), scene.GROUND, others], np.uint8)
        is_seen = (columns >= 0) & (rows >= 0) & (columns < width - 1) & (rows < height - 1)
        dot = 2 if len(rows) < 20_000 else 1  # a laser's few points would hardly show
        for layer in frame.owners == -2, frame.owners == -1, frame.owners >= 0:
            shown = np.flatnonzero(is_seen & layer)
            for down, right in np.ndindex(dot, dot):
                places = (rows[shown] + down) * width + columns[shown] + right
                picture.view(_PIXEL).put(places, colours.view(_PIXEL).take(frame.owners[shown]))

    def _explain(self, picture: HostArray, captions: Captions, frame: Snapshot) -> None:
        lines = [(f"{frame.seconds:.1f} s", scene.STILL)]
        if frame.things:
            lines += [("moves; the arrow is one second", scene.MOVING), ("still, and named", scene.NAMED)]
        lines += [("occupied", scene.OCCUPIED)] * bool(frame.grid)
        lines += [("free", (140, 156, 86))] * bool(frame.grid or frame.things)
        lines += [("the robot's path", scene.PATH)] * (frame.pose is not None)
        for number, (text, colour) in enumerate(lines):
            captions.put(text, 12, 22 + 22 * number, colour)
        metres, bottom = (
            max(one for one in (0.1, 1, 5, 10, 50) if one * self._scale < 200 or one < 1),
            self._size[1] - 14,
        )
        cv2.line(picture, (12, bottom), (12 + round(metres * self._scale), bottom), scene.STILL, 2)
        captions.put(f"{metres} m", 12, bottom - 9, scene.STILL)
