"""Brings a picture's people together with depth, and then with tf. Neither is ever waited for."""

from collections import deque

import numpy as np

from ..camera.pose import lift_keypoints
from ..camera.pose.bodies import locate, trusted_joints
from ..camera.tracking.people import BodyMotion
from ..core.errors import FrameError
from ..frames.transform_tree import MissingTransformError
from ..tracking import TrackSettings
from .inputs import CAMERA_INFO, DEPTH, Stamped
from .matcher import Match, Matcher
from .outputs import Outputs
from .outputs.people import BODY_TOPICS, Bodies, People
from .parts import Parts
from .settings import DepthSettings

_MOST_AWAITING = 5  # pictures whose depth or transforms may still come
_SAME_SHAPE = 0.02  # of width over height


class Lifter:
    def __init__(self, parts: Parts) -> None:
        self._parts, settings = parts, parts.settings(DepthSettings)
        self.frames = settings.target_frame, settings.tracking_frame
        self._awaiting_depth: deque[People] = deque(maxlen=_MOST_AWAITING)
        self._awaiting_tf: deque[People] = deque(maxlen=_MOST_AWAITING)
        self._motion, self._places_bodies = BodyMotion(), False

    def process(self, people: People, match: Match) -> Outputs:
        outputs, matcher = people.joint_outputs(), match.matcher
        self._places_bodies = any(map(match.is_wanted, BODY_TOPICS))
        if not (self._places_bodies or any(map(match.is_wanted, outputs))):
            return outputs
        if self._lift(people, matcher):
            self._awaiting_depth.clear()
        elif matcher.live:
            # Depth that is merely late would make the skeletons flicker if they were cleared now.
            if _has_depth(matcher) and not self._awaiting_depth:
                del outputs["markers"]
            self._awaiting_depth.append(people)
        return outputs if matcher.live else outputs | self._place_waiting(matcher)

    def catch_up(self, matcher: Matcher) -> Outputs:
        """A picture whose depth comes late gets its keypoints a second time, now in 3D."""
        outputs = {}
        for place, people in enumerate(self._awaiting_depth):
            if self._lift(people, matcher):
                for _ in range(place + 1):
                    self._awaiting_depth.popleft()
                outputs = people.joint_outputs()
                break
        return outputs | self._place_waiting(matcher)

    def _lift(self, people: People, matcher: Matcher) -> bool:
        """Give them joints, if there is depth with their picture's stamp."""
        settings, warnings = self._parts.settings(DepthSettings), self._parts.warnings
        depth = matcher.nearest(DEPTH, people.header, settings.depth_tolerance)
        camera = matcher.latest(CAMERA_INFO)
        if depth is None or camera is None:
            return False
        try:
            people.joints = lift_keypoints(
                people.detections, depth[1], camera, people.image_size, rectified=settings.rectified
            )
        except FrameError as error:
            if not matcher.live:
                raise
            warnings.set("depth", f"joints stay in 2D: {error}")  # a robot still needs those
            return False
        warnings.set("depth", None)
        warnings.set("registration", _describe_misfit(depth, people))
        if self._places_bodies:
            self._awaiting_tf.append(people)
        return True

    def _place_waiting(self, matcher: Matcher) -> Outputs:
        """The newest whose transforms are there. Older ones that still lack theirs are given up."""
        outputs: Outputs = {}
        for people in list(self._awaiting_tf):
            try:
                self._place(people, matcher)
            except MissingTransformError as error:
                if not outputs and (len(self._awaiting_tf) == _MOST_AWAITING or not matcher.live):
                    self._parts.warnings.set("tf", f"people stay in the camera's frame only: {error}")
                continue
            while self._awaiting_tf.popleft() is not people:
                pass
            outputs = people.body_outputs()
        if outputs:
            self._parts.warnings.set("tf", None)
        return outputs

    def _place(self, people: People, matcher: Matcher) -> None:
        to_target, to_fixed = matcher.transforms(self.frames, people.header)
        assert people.joints is not None
        joints = trusted_joints(people.joints, people.detections.keypoints[..., 2])
        rows = np.flatnonzero(np.isfinite(joints).any(axis=(1, 2)))
        joints, tracks = to_target.apply(joints[rows]) if to_target else joints[rows], None
        if people.tracks:
            coast_time = self._parts.settings(TrackSettings).coast_time
            tracks = self._motion.step(
                people.tracks.ids[rows], joints, people.header.seconds, to_fixed, coast_time
            )
        header = people.header.in_frame(self.frames[0])
        people.bodies = Bodies(header, to_target, rows.tolist(), *locate(joints), tracks)


def _has_depth(matcher: Matcher) -> bool:
    return matcher.latest(DEPTH) is not None and matcher.latest(CAMERA_INFO) is not None


def _describe_misfit(depth: Stamped, people: People) -> str | None:
    (header, pixels), (height, width) = depth, people.image_size
    frames = header.frame_name, people.header.frame_name
    if all(frames) and frames[0] != frames[1]:
        sign = "its frame is {!r}, and the picture's {!r}".format(*frames)
    elif abs(pixels.shape[1] * height / (pixels.shape[0] * width) - 1) > _SAME_SHAPE:
        sign = f"it is {pixels.shape[1]} × {pixels.shape[0]}, and the picture {width} × {height}"
    else:
        return None
    return (
        f"the depth seems not to be registered to the picture, so joints may be wrong: {sign}; "
        "give the driver's aligned depth, or run depth_image_proc's register"
    )
