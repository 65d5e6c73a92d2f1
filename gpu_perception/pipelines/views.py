"""Finds what each camera saw at about a scan's time. Whatever is missing costs only that camera's view."""

import functools
import math

from ..core.errors import FrameError
from ..frames import Transform, twist
from ..frames.transform_tree import MissingTransformError
from ..lidar.objects.naming import CameraView, NamedBoxes, NamerSettings
from ..lidar.objects.naming.lens import Lens
from ..wire import Bytes, Header, types
from ..wire.vision import decode_detections_2d
from .inputs import CAMERA_INFO, CameraInputs, Decoder, Input, Stamped
from .localiser import Placement
from .matcher import Match, Matcher
from .outputs.camera import Sightings
from .parts import Parts
from .settings import ObjectTrackSwitch, ViewSettings

LONGEST_LAG = 0.5  # seconds between a scan and a picture
_SAME_MOMENT = 0.02
_PATIENCE = 3.0  # seconds of scans without a picture, before a warning
_UNMOVED = Transform.identity()


class _NoViewError(FrameError):
    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


class Views:
    def __init__(self, parts: Parts) -> None:
        self._parts, settings = parts, parts.settings(ViewSettings)
        self._fixed = parts.settings(ObjectTrackSwitch).tracking_frame.lstrip("/")
        decoders: dict[str, Decoder] = {
            types.DETECTIONS_2D: functools.partial(_decode, classes=settings.camera_classes)
        }
        takes = () if settings.camera_classes else (Sightings,)
        self.cameras = [
            CameraInputs(Input(topic, decoders, takes), Input(info, CAMERA_INFO.decoders))
            for topic, info in settings.topics.items()
        ]
        self._seen_at: dict[str, float] = {}
        self._problems: dict[str, str] = {}

    def of(self, match: Match, header: Header, placement: Placement) -> list[CameraView]:
        """`header` has the boxes' frame."""
        if timeout := self._parts.settings(ViewSettings).camera_timeout * match.matcher.live:
            match.matcher.wait_until(lambda: self._have_come(match.matcher, header), timeout)
        views, warnings = [], self._parts.warnings
        for camera in self.cameras:
            topic = camera.detections.name
            warnings.set(self._problems.pop(topic, ""), None)
            try:
                views += self._view(camera, match.matcher, header, placement)
            except FrameError as error:
                self._problems[topic] = key = f"{getattr(error, 'kind', 'calibration')} of {topic}"
                warnings.set(key, f"{topic} names no objects: {error}")
        self._parts.details["cameras_used"] = len(views)
        return views

    def _have_come(self, matcher: Matcher, header: Header) -> bool:
        """Of the cameras that are alive."""
        recent = (matcher.nearest(camera.detections, header, LONGEST_LAG) for camera in self.cameras)
        return all(one[0].seconds > header.seconds - _SAME_MOMENT for one in recent if one)

    def _view(
        self, camera: CameraInputs, matcher: Matcher, header: Header, placement: Placement
    ) -> list[CameraView]:
        topic, stamped = camera.detections.name, matcher.nearest(camera.detections, header, math.inf)
        lag = (header.nanoseconds - stamped[0].nanoseconds) / 1e9 if stamped else math.inf
        if not stamped or abs(lag) > LONGEST_LAG:
            if abs(header.seconds - self._seen_at.setdefault(topic, header.seconds)) < _PATIENCE:
                return []
            late = f"its stamps are {-lag:+.1f} s from the scan's, so it has stopped or is on another clock"
            raise _NoViewError("silence", late if stamped else "nothing has come on it")
        self._seen_at[topic] = header.seconds
        if not (info := matcher.newest(camera.info)):
            raise _NoViewError(
                "camera info", f"no camera info has come on {camera.info.name}; see camera_infos"
            )
        Lens.of(info[1], self._parts.settings(NamerSettings).camera_rectified)  # it may be blank
        picture = stamped[0] if stamped[0].frame_id else stamped[0].in_frame(info[0].frame_name)
        try:
            transform = self._to_camera(matcher, header, picture, placement)
        except MissingTransformError as error:
            raise _NoViewError("tf", str(error)) from None
        return [CameraView(_as_named_boxes(stamped[1]), info[1], transform, lag, topic)]

    def _to_camera(self, matcher: Matcher, scan: Header, picture: Header, placement: Placement) -> Transform:
        if not picture.frame_name:
            raise MissingTransformError("neither its detections nor its camera info have a frame id")
        frames, lag = [picture.frame_name], (scan.nanoseconds - picture.nanoseconds) / 1e9
        since, source = _UNMOVED, scan.frame_name
        if lag and placement.twist is not None:
            since = Transform.of(twist.exp(lag * placement.twist))
        elif lag and placement.to_fixed:
            since, source = placement.to_fixed, self._fixed
        try:
            return since.then(matcher.transforms(frames, picture.in_frame(source))[0] or _UNMOVED)
        except MissingTransformError:  # tf may not have reached the picture's stamp yet
            return matcher.transforms(frames, scan)[0] or _UNMOVED


def _decode(message: Bytes, classes: tuple[str, ...]) -> Stamped:
    header, boxes, scores, names = decode_detections_2d(message, classes)
    return header, NamedBoxes(boxes, scores, names)


def _as_named_boxes(found: NamedBoxes | Sightings) -> NamedBoxes:
    """A detector in the same process hands over its own results."""
    if isinstance(found, NamedBoxes):
        return found
    return NamedBoxes(found.detections.boxes, found.detections.scores, found.names)
