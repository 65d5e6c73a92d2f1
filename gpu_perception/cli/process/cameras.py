"""A bag's cameras, for naming the lidar's objects: by a detector's model, or by recorded detections."""

import contextlib
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from ...core.errors import FrameError, ModelError, SettingError
from ...core.log import logger
from ...core.settings import Settings, Values, setting
from ...frames import Camera, Image, Transform
from ...frames.compressed import CompressedImage
from ...frames.transform_tree import MissingTransformError
from ...io import Message
from ...pipelines import Matcher, Parts, Pipeline
from ...pipelines.inputs import IMAGE, Input, camera_info_of
from ...pipelines.outputs.camera import Sightings
from ...pipelines.settings import ViewSettings
from ...pipelines.steps import Step
from ...pipelines.views import LONGEST_LAG
from ...pipelines.wiring import POSE
from ...wire import Header, types
from ...wire.cdr import Reader
from ..sources import BagSource, Source

_KEPT = 60  # of each camera's messages
_SHARED = "device", "precision", "cache_dir"  # by the detector with the lidar's stages


@dataclass(frozen=True)
class DetectorFlags(Settings):
    detector: str = setting(
        "", "A camera model, as for detect, that names the objects from the bag's pictures."
    )
    image: tuple[str, ...] = setting((), "The picture topics for it; empty: all that have a camera info.")


class Shot(NamedTuple):
    """A picture that named a scan's objects."""

    topic: str
    image: Image | CompressedImage
    found: Sightings
    camera: Camera | None
    to_scene: Transform | None


def with_cameras(values: Values, source: Source, are_given: bool) -> Values:
    """With `camera_detections` and `camera_infos` as the bag's topics. A picture stands for detections."""
    flags, views = values.get(DetectorFlags), values.get(ViewSettings)
    if flags.image and not flags.detector:
        raise SettingError("--image needs --detector")
    if not isinstance(source, BagSource):
        if flags.detector or are_given:
            raise SettingError("naming objects needs a bag as the input, with pictures, camera info and tf")
        return values | {"camera_detections": (), "camera_infos": ()}
    if flags.detector:
        topics = [source.choose("--image", one, list(IMAGE.decoders)) for one in flags.image] or _pictures(
            source
        )
    elif are_given or any(source.has(one) for one in views.camera_detections):
        topics = [
            source.choose("--camera-detections", one, [types.DETECTIONS_2D])
            for one in views.camera_detections
        ]
    else:
        topics = []
    are_in_order = are_given or flags.image or not flags.detector  # or else the bag has chosen the cameras
    given = views.camera_infos[: len(topics)] if are_in_order else ()
    infos = [source.choose("--camera-infos", one, [types.CAMERA_INFO]) for one in given]
    infos += [_info_of(source, topic) or camera_info_of(topic) for topic in topics[len(infos) :]]
    return values | {"camera_detections": tuple(topics), "camera_infos": tuple(infos)}


def _pictures(source: BagSource) -> list[str]:
    """One topic for each camera, and none of depth."""
    by_info: dict[str | None, str] = {}
    for topic in sorted(source.bag.topics, key=len):
        if (
            source.bag.topics[topic] in IMAGE.decoders
            and topic not in source.topics
            and _is_picture(source, topic)
        ):
            by_info.setdefault(_info_of(source, topic), topic)
    if not by_info:
        raise SettingError("--detector needs pictures, and the bag has none")
    return [topic for info, topic in by_info.items() if info or len(by_info) == 1]


def _is_picture(source: BagSource, topic: str) -> bool:
    with contextlib.suppress(FrameError, StopIteration):
        _, image = IMAGE.decoders[source.bag.topics[topic]](next(source.bag.read_quietly([topic])).data)
        described = image.described if isinstance(image, CompressedImage) else image.encoding
        return not described.startswith(("16UC1", "32FC1"))
    return False


def _info_of(source: BagSource, topic: str) -> str | None:
    """The one beside that topic, or else one in its frame."""
    infos = [one for one in source.bag.topics_of(types.CAMERA_INFO) if source.bag.counts[one]]
    if camera_info_of(topic) in infos:
        return camera_info_of(topic)
    frame = _frame_of(source, topic)
    return next((one for one in infos if _frame_of(source, one) == frame), None)


def _frame_of(source: BagSource, topic: str) -> str | None:
    with contextlib.suppress(FrameError, StopIteration):
        return Reader(next(source.bag.read_quietly([topic])).data).header().frame_name
    return None


def detector_for(step: Step, values: Values, parameters: Mapping[str, Any], draws: bool) -> Pipeline | None:
    """`parameters` are those of the step's node. Keypoints are wanted only if somebody `draws` them."""
    if not (model := values.get(DetectorFlags).detector):
        return None
    shared = {
        name: value for name, value in values.given(step.pipeline.SETTINGS[0]).items() if name in _SHARED
    }
    own = Values(
        {**parameters, **shared, "model": model, "track": False, "target_frame": "", "tracking_frame": ""}
    )
    with contextlib.suppress(ModelError):
        if draws:
            return POSE.pipeline(Parts(own))
    return step.pipeline(Parts(own))


class BagCameras:
    """Reads the bag a second time, a little ahead of the scans, and searches the picture nearest to each."""

    def __init__(
        self, source: BagSource, pipeline: Pipeline, detector: Pipeline | None, matcher: Matcher
    ) -> None:
        self._types, self._detector, self._matcher = source.bag.topics, detector, matcher
        self._cameras, self._inputs = (
            pipeline.cameras,
            {one.name: one for pair in pipeline.cameras for one in pair},
        )
        self._waiting = {
            camera.detections.name: deque[tuple[int, bytes]](maxlen=_KEPT) for camera in self._cameras
        }
        self._messages, self._time = source.bag.read_quietly(self._inputs.keys() & self._types.keys()), 0
        self.skipped = 0

    def read_until(self, time: int) -> None:
        while self._time <= time and (message := next(self._messages, None)):
            self._time = message.time
            try:
                self._take(message, self._inputs[message.topic])
            except FrameError as error:
                self._skip(message.topic, message.time, error)

    def search(self, scan: Header) -> list[Shot]:
        """`scan` has the frame of the objects."""
        shots = []
        for camera in self._cameras if self._detector else ():
            topic = camera.detections.name
            waiting = self._waiting[topic]
            stamp, data = min(waiting, key=lambda one: abs(one[0] - scan.nanoseconds), default=(0, b""))
            if data and abs(stamp - scan.nanoseconds) <= LONGEST_LAG * 1e9:
                try:
                    shots.append(self._detect(camera.detections, camera.info, data, scan))
                except FrameError as error:
                    waiting.remove((stamp, data))
                    self._skip(topic, stamp, error)
        return shots

    def _take(self, message: Message, source: Input) -> None:
        if (kind := self._types[message.topic]) in IMAGE.decoders:
            self._waiting[message.topic].append(
                (Reader(message.data).header().nanoseconds, bytes(message.data))
            )
        else:
            self._matcher.add(source, source.decoders[kind](message.data))

    def _detect(self, detections: Input, info: Input, data: bytes, scan: Header) -> Shot:
        assert self._detector
        header, image = stamped = IMAGE.decoders[self._types[detections.name]](data)
        output = self._detector.process(self._matcher.match(stamped, (), lambda _: False))["detections"]
        self._matcher.add(detections, detections.decoders[types.DETECTIONS_2D](output.message()))
        to_scene = None
        with contextlib.suppress(MissingTransformError):
            to_scene = self._matcher.transforms([scan.frame_name], header)[0]
        return Shot(detections.name, image, output.value(), self._matcher.latest(info), to_scene)

    def _skip(self, topic: str, time: int, error: FrameError) -> None:
        logger.error("skipping the message of %s at %.3f s: %s", topic, time / 1e9, error)
        self.skipped += 1
