"""What a detector found in a picture: its detections, and how they are drawn."""

import functools
from dataclasses import dataclass

import cv2

from ...camera.detection import Detections, Detector
from ...frames import Image
from ...frames.colour import to_bgr
from ...gpu.arrays import HostArray
from ...tracking import Tracks
from ...wire import Bytes, Header, types
from ...wire.vision import encode_detections_2d
from . import Output, pictures
from .identity import Identities

TOPICS = {"detections": types.DETECTIONS_2D, **pictures.TOPICS}

Colour = tuple[int, ...]


@dataclass
class Sightings:
    """Those of one picture, which is not kept, so that its memory serves the next."""

    header: Header
    image_size: tuple[int, int]
    """Height and width."""
    detector: Detector
    detections: Detections
    tracks: Tracks | None

    def output(self) -> Output["Sightings"]:
        return Output(self.header, lambda: self, _encode, source=self)

    def drawn_on(self, image: Image) -> Image:
        """A copy in BGR."""
        picture = to_bgr(self.detector.as_seen(image.to_host()))
        pen = max(round(sum(picture.shape[:2]) / 700), 1)
        for i in reversed(range(len(self.detections))):  # the best on top
            self._draw(picture, i, tuple(self.identities.colours[i].to_bytes(3, "little")), pen)
        return Image.from_array(picture)

    @functools.cached_property
    def identities(self) -> Identities:
        return Identities(len(self.detections), self.tracks)

    @functools.cached_property
    def names(self) -> list[str]:
        return [self.detector.class_name(number) for number in self.detections.classes.tolist()]

    def _draw(self, picture: HostArray, i: int, colour: Colour, pen: int) -> None:
        left, top, right, bottom = self.detections.boxes[i].round().astype(int).tolist()
        cv2.rectangle(picture, (left, top), (right, bottom), colour, pen)
        track, origin = self.identities.texts[i], (left + pen, max(top - 3 * pen, 12 * pen))
        name = f"{self.names[i]} #{track}" if track else self.names[i]
        caption = f"{name} {self.detections.scores[i]:.2f}"
        cv2.putText(picture, caption, origin, cv2.FONT_HERSHEY_SIMPLEX, 0.4 * pen, colour, pen, cv2.LINE_AA)


def _encode(header: Header, found: Sightings) -> Bytes:
    boxes, scores = found.detections.boxes, found.detections.scores
    return encode_detections_2d(header, boxes, found.names, scores, found.identities.texts)
