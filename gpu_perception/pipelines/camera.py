"""From a picture to objects or people, and their tracks."""

from ..camera.detection import DetectorSettings, ObjectDetector
from ..camera.pose import PoseDetector
from ..camera.tracking import PoseTracker
from ..frames import Image
from ..tracking import TrackSettings
from .inputs import CAMERA_INFO, DEPTH, IMAGE
from .lifting import Lifter
from .matcher import Match, Matcher
from .outputs import Outputs, camera, people, pictures
from .outputs.camera import Sightings
from .outputs.people import People
from .pipeline import Command, Fact, Pipeline
from .settings import DepthSettings, TrackSwitch


class _DetectingPipeline(Pipeline):
    INPUT, DRAWN = IMAGE, tuple(pictures.TOPICS)

    def _add_tracker(self) -> None:
        self.always_runs = self.parts.settings(TrackSwitch).track
        self._tracker = self.parts.add("track", PoseTracker) if self.always_runs else None

    def _outputs(self, found: Sightings, image: Image) -> Outputs:
        if self._tracker:
            found.tracks = self._tracker(found.detections, found.header.seconds)
        drawn = pictures.picture_outputs(found.header, lambda: found.drawn_on(image), self.parts.compress)
        return {"detections": found.output(), **drawn}


class DetectPipeline(_DetectingPipeline):
    """Find objects in pictures.

    --model names a YOLO, YOLOX or DETR model, such as
    hf://opencv/object_detection_yolox/object_detection_yolox_2022nov.onnx (Apache-2.0).
    """

    NODE, COMMAND = (
        "object_detector",
        Command("detect", files=("image", "coco", "detections", "csv"), on_request=("csv",)),
    )
    SETTINGS = DetectorSettings, TrackSettings, TrackSwitch
    OUTPUTS = camera.TOPICS

    def set_up(self) -> None:
        self._detector = self.parts.add("detect", ObjectDetector)
        self._add_tracker()

    def process(self, match: Match) -> Outputs:
        image = self.parts.picture(match.frame)
        detections = self._detector(image, on_host=True)
        return self._outputs(
            Sightings(match.header, (image.height, image.width), self._detector, detections, None), image
        )


class PosePipeline(_DetectingPipeline):
    """Find people and their keypoints in pictures.

    --model names a YOLO pose or face model, YuNet, MoveNet MultiPose or RTMO, such as
    hf://Xenova/movenet-multipose-lightning/onnx/model.onnx (Apache-2.0).
    """

    NODE, COMMAND = (
        "pose_detector",
        Command(
            "pose", files=("image", "keypoints", "coco", "detections", "csv"), on_request=("coco", "csv")
        ),
    )
    SETTINGS = DetectorSettings, TrackSettings, TrackSwitch, DepthSettings
    SIDE_INPUTS, OUTPUTS, SIDE_OUTPUTS = (DEPTH, CAMERA_INFO), people.TOPICS, tuple(people.BODY_TOPICS)

    def set_up(self) -> None:
        self._detector = self.parts.add("pose", PoseDetector)
        self._add_tracker()
        self.facts = (
            Fact("keypoint_names", "The columns of ~/keypoints.", list(self._detector.keypoint_names)),
        )
        self._lifter = Lifter(self.parts)
        self.reads_tf = any(self._lifter.frames)

    def process(self, match: Match) -> Outputs:
        image = self.parts.picture(match.frame)
        poses = self._detector(image, on_host=True)
        found = People(match.header, (image.height, image.width), self._detector, poses, None)
        return self._outputs(found, image) | self._lifter.process(found, match)

    def catch_up(self, matcher: Matcher) -> Outputs:
        return self._lifter.catch_up(matcher)
