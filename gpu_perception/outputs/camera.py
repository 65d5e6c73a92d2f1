"""The topics of the pose node."""

import functools
from dataclasses import dataclass

import cv2
import numpy as np

from ..frames import Cloud, Image
from ..frames.colour import to_bgr
from ..gpu.arrays import HostArray
from ..pose import PoseDetector, Poses
from ..pose.depth import VISIBLE
from ..pose.skeletons import bones
from ..tracking import Tracks
from ..wire import Bytes, Header, types
from ..wire.markers import LINE_LIST, SPHERE_LIST, Markers, encode_markers
from ..wire.sensor import encode_cloud, encode_image
from ..wire.vision import encode_detections_2d
from . import Output, Outputs
from .identity import Identities

TOPICS = {
    "detections": types.DETECTIONS_2D,
    "keypoints": types.CLOUD,
    "markers": types.MARKERS,
    "image": types.IMAGE,
}

_KEYPOINT = np.dtype([*((name, np.float32) for name in ("u", "v", "score", "x", "y", "z")), ("id", np.int32)])
_BONE_WIDTH, _JOINT_SIZE = 0.02, 0.05  # metres


@dataclass
class People:
    """Those of one picture."""

    header: Header
    image_size: tuple[int, int]
    """Height and width."""
    detector: PoseDetector
    poses: Poses
    tracks: Tracks | None
    joints: HostArray | None = None
    """In metres, once there is depth."""

    def outputs(self, image: Image) -> Outputs:
        """The image is not kept, so that its memory serves the next frame while poses wait for depth."""
        return {
            "detections": Output(self.header, lambda: self, _encode_detections),
            "image": Output(self.header, lambda: Image.from_array(self.drawn_on(image)), encode_image),
            **self.joint_outputs(),
        }

    def joint_outputs(self) -> Outputs:
        return {
            "keypoints": Output(self.header, self._keypoints, encode_cloud),
            "markers": Output(self.header, self._markers, encode_markers),
        }

    def _keypoints(self) -> Cloud:
        table = np.empty(self.poses.keypoints.shape[:2], _KEYPOINT)
        floats = table[..., None].view(np.float32)
        floats[..., :3] = self.poses.keypoints
        floats[..., 3:6] = np.nan if self.joints is None else self.joints
        table["id"] = self.tracks.ids[:, None] if self.tracks else -1
        return Cloud.from_array(table)

    def _markers(self) -> list[Markers]:
        if self.joints is None:
            return []
        lines, dots = self.skeletons()
        return [
            self._lists("bones", LINE_LIST, _BONE_WIDTH, lines),
            self._lists("joints", SPHERE_LIST, _JOINT_SIZE, dots),
        ]

    def skeletons(self) -> tuple[list[HostArray], list[HostArray]]:
        """For each person, the two ends of each bone that is seen, and the joints that are."""
        assert self.joints is not None
        shown = (self.poses.keypoints[..., 2] > VISIBLE) & np.isfinite(self.joints).all(axis=2)
        ends = np.array(bones(self.detector.keypoint_names), int).reshape(-1, 2)
        people = list(zip(self.joints, shown, strict=True))
        lines = [joints[ends[seen[ends].all(axis=1)].ravel()] for joints, seen in people]
        return lines, [joints[seen] for joints, seen in people]

    def _lists(self, namespace: str, kind: int, size: float, points: list[HostArray]) -> Markers:
        drawn = [i for i, own in enumerate(points) if len(own)]  # RViz objects to an empty list
        scale = (size, 0, 0) if kind == LINE_LIST else (size, size, size)
        shapes = np.tile([0, 0, 0, 0, 0, 0, 1, *scale], (len(drawn), 1))
        colours = [self.identities.colours[i] for i in drawn]
        return Markers(namespace, kind, drawn, shapes, colours, points=[points[i] for i in drawn])

    def drawn_on(self, image: Image) -> HostArray:
        """A copy in BGR."""
        picture, identities = to_bgr(image), self.identities
        labels = zip(self.names, identities.texts, self.poses.scores, strict=True)
        captions = [f"{name}{' #' * bool(text)}{text} {score:.2f}" for name, text, score in labels]
        _draw_poses(picture, self.poses, captions, identities.colours, bones(self.detector.keypoint_names))
        return picture

    @functools.cached_property
    def identities(self) -> Identities:
        return Identities(len(self.poses), self.tracks)

    @functools.cached_property
    def names(self) -> list[str]:
        return [self.detector.class_name(number) for number in self.poses.classes.tolist()]


def _encode_detections(header: Header, people: People) -> Bytes:
    poses = people.poses
    return encode_detections_2d(header, poses.boxes, people.names, poses.scores, people.identities.texts)


def _draw_poses(
    picture: HostArray, poses: Poses, captions: list[str], colours: list[int], skeleton: list[tuple[int, int]]
) -> None:
    pen = max(round(sum(picture.shape[:2]) / 700), 1)
    for i in reversed(range(len(poses))):  # the best on top
        colour = tuple(colours[i].to_bytes(3, "little"))
        left, top, right, bottom = poses.boxes[i].round().astype(int).tolist()
        cv2.rectangle(picture, (left, top), (right, bottom), colour, pen)
        origin = left + pen, max(top - 3 * pen, 12 * pen)
        cv2.putText(
            picture, captions[i], origin, cv2.FONT_HERSHEY_SIMPLEX, 0.4 * pen, colour, pen, cv2.LINE_AA
        )

        joints = {
            k: (round(x), round(y))
            for k, (x, y, score) in enumerate(poses.keypoints[i].tolist())
            if score > VISIBLE
        }
        for a, b in skeleton:
            if a in joints and b in joints:
                cv2.line(picture, joints[a], joints[b], colour, pen, cv2.LINE_AA)
        for joint in joints.values():
            cv2.circle(picture, joint, pen + 1, (255, 255, 255), cv2.FILLED, cv2.LINE_AA)
