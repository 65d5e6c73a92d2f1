"""From a picture to people, their tracks, and their joints in 3D."""

from collections import deque

from ..errors import FrameError
from ..outputs import Outputs, camera
from ..outputs.camera import People
from ..pose import PoseDetector, PoseSettings, lift_keypoints
from ..tracking import PoseTracker, TrackSettings
from .inputs import CAMERA_INFO, DEPTH, IMAGE
from .matcher import Match, Matcher
from .pipeline import Command, Fact, Pipeline
from .settings import DepthSettings, TrackSwitch

_MOST_AWAITING = 5  # pictures whose depth may still come


class PosePipeline(Pipeline):
    """Find people and their keypoints in pictures.

    --model names a YOLO pose or face model, such as hf://Xenova/yolov8n-pose/onnx/model.onnx (AGPL-3.0).
    """

    NODE, COMMAND = "pose_detector", Command("pose", files=("image", "keypoints", "detections"))
    SETTINGS = PoseSettings, TrackSettings, TrackSwitch, DepthSettings
    INPUT, SIDE_INPUTS, OUTPUTS = IMAGE, (DEPTH, CAMERA_INFO), camera.TOPICS

    def set_up(self) -> None:
        self._detector = self.parts.add("pose", PoseDetector)
        self.always_runs = self.parts.settings(TrackSwitch).track
        self._tracker = self.parts.add("track", PoseTracker) if self.always_runs else None
        self.facts = (
            Fact("keypoint_names", "The columns of ~/keypoints.", list(self._detector.keypoint_names)),
        )
        self._awaiting_depth: deque[People] = deque(maxlen=_MOST_AWAITING)

    def process(self, match: Match) -> Outputs:
        header, image = match.header, match.frame.to_host()
        poses = self._detector(image)
        tracks = self._tracker(poses, header.seconds) if self._tracker else None
        people = People(header, (image.height, image.width), self._detector, poses, tracks)
        outputs = people.outputs(image)

        if match.is_wanted("keypoints") or match.is_wanted("markers"):
            if self._lift(people, match.matcher):
                self._awaiting_depth.clear()
            elif match.matcher.live:
                # Depth that is merely late would make the skeletons flicker if they were cleared now.
                if _has_depth(match.matcher) and not self._awaiting_depth:
                    del outputs["markers"]
                self._awaiting_depth.append(people)
        return outputs

    def catch_up(self, matcher: Matcher) -> Outputs:
        """A picture whose depth comes late gets its keypoints a second time, now in 3D."""
        for place, people in enumerate(self._awaiting_depth):
            if self._lift(people, matcher):
                for _ in range(place + 1):
                    self._awaiting_depth.popleft()
                return people.joint_outputs()
        return {}

    def _lift(self, people: People, matcher: Matcher) -> bool:
        """Give them joints, if there is depth with their picture's stamp."""
        depth = matcher.nearest(DEPTH, people.header, self.parts.settings(DepthSettings).depth_tolerance)
        camera = matcher.latest(CAMERA_INFO)
        if depth is None or camera is None:
            return False
        try:
            matrix = camera.matrix(people.image_size)
            people.joints = lift_keypoints(people.poses, depth, matrix, people.image_size)
        except FrameError as error:
            if not matcher.live:
                raise
            self.parts.warnings.set("depth", f"joints stay in 2D: {error}")  # a robot still needs those
            return False
        self.parts.warnings.set("depth", None)
        return True


def _has_depth(matcher: Matcher) -> bool:
    return matcher.latest(DEPTH) is not None and matcher.latest(CAMERA_INFO) is not None
