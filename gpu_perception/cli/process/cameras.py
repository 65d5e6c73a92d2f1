"""A bag's cameras, for naming the lidar's objects: by a detector's model, or by recorded detections."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from ...core.errors import ModelError, SettingError
from ...core.settings import Settings, Values, setting
from ...frames import Camera, Image, Transform
from ...frames.compressed import CompressedImage
from ...frames.transform_tree import MissingTransformError
from ...pipelines import Matcher, Parts, Pipeline
from ...pipelines.inputs import IMAGE, Input, camera_info_of
from ...pipelines.outputs.camera import Sightings
from ...pipelines.settings import ViewSettings
from ...pipelines.steps import Step
from ...pipelines.wiring import POSE
from ...wire import Header, types
from ..sources import BagSource, Recorded, Source
from .pictures import NearestPictures, camera_topics, info_of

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
    if not (isinstance(source, Recorded) and (isinstance(source, BagSource) or source.has("camera_info"))):
        if flags.detector or are_given:
            raise SettingError(
                "naming objects needs a bag with pictures, camera info and tf, "
                "or a KITTI folder with its pictures and calibration"
            )
        return values | {"camera_detections": (), "camera_infos": ()}
    if flags.detector:
        topics = [source.choose("--image", one, list(IMAGE.decoders)) for one in flags.image]
        if not (topics := topics or camera_topics(source)):
            raise SettingError("--detector needs pictures, and the bag has none")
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
    infos += [info_of(source, topic) or camera_info_of(topic) for topic in topics[len(infos) :]]
    return values | {"camera_detections": tuple(topics), "camera_infos": tuple(infos)}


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
    """Searches the picture nearest to each scan, or passes recorded detections on."""

    def __init__(
        self, source: Recorded, pipeline: Pipeline, detector: Pipeline | None, matcher: Matcher
    ) -> None:
        self._types, self._detector, self._matcher = source.recording.topics, detector, matcher
        self._cameras = pipeline.cameras
        self.pictures = NearestPictures(source, [one for pair in pipeline.cameras for one in pair], matcher)

    def search(self, scan: Header) -> list[Shot]:
        """`scan` has the frame of the objects."""
        shots = []
        for camera in self._cameras if self._detector else ():
            with self.pictures.nearest(camera.detections.name, scan) as data:
                shots += [self._detect(camera.detections, camera.info, data, scan)] if data else []
        return shots

    def _detect(self, detections: Input, info: Input, data: bytes, scan: Header) -> Shot:
        assert self._detector
        header, image = stamped = IMAGE.decoders[self._types[detections.name]](data)
        output = self._detector.process(self._matcher.match(stamped, (), lambda _: False))["detections"]
        self._matcher.add(detections, detections.decoders[types.DETECTIONS_2D](output.message()))
        to_scene = None
        with contextlib.suppress(MissingTransformError):
            to_scene = self._matcher.transforms([scan.frame_name], header)[0]
        return Shot(detections.name, image, output.value(), self._matcher.latest(info), to_scene)
