"""What the pose node has beyond detections: keypoints, skeletons, and people in the robot's frame."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from ...camera.pose import PoseDetector, Poses
from ...camera.pose.depth import VISIBLE
from ...camera.pose.skeletons import bones
from ...frames import Cloud, Transform
from ...gpu.arrays import HostArray
from ...tracking import Tracks
from ...wire import Bytes, Header, types
from ...wire.markers import LINE_LIST, SPHERE_LIST, Markers, encode_markers
from ...wire.sensor import encode_cloud
from ...wire.vision import encode_detections_3d
from . import Output, Outputs, pictures
from .camera import Colour, Sightings
from .lidar import encode_dense_cloud
from .tracks import track_cloud

BODY_TOPICS = {"people": types.DETECTIONS_3D, "tracks": types.CLOUD}
TOPICS = {
    "detections": types.DETECTIONS_2D,
    "keypoints": types.CLOUD,
    **BODY_TOPICS,
    "markers": types.MARKERS,
    **pictures.TOPICS,
}

_KEYPOINT = np.dtype([*((name, np.float32) for name in ("u", "v", "score", "x", "y", "z")), ("id", np.int32)])
_BONE_WIDTH, _JOINT_SIZE = 0.02, 0.05  # metres


class Bodies(NamedTuple):
    """The people who have depth, in the target frame."""

    header: Header
    to_target: Transform | None
    rows: list[int]
    """Which of the picture's detections they are."""
    positions: HostArray
    boxes: HostArray
    tracks: Tracks | None


@dataclass
class People(Sightings):
    detector: PoseDetector
    detections: Poses
    joints: HostArray | None = None
    """In metres in the camera's frame, once there is depth."""
    bodies: Bodies | None = None
    """Once there are transforms too."""

    def joint_outputs(self) -> Outputs:
        return {
            "keypoints": Output(self.header, self._keypoints, encode_cloud),
            "markers": Output(self.header, self._markers, encode_markers),
        }

    def body_outputs(self) -> Outputs:
        if not (bodies := self.bodies):
            return {}
        return {
            "people": Output(bodies.header, lambda: bodies, self._encode_bodies),
            "tracks": Output(
                bodies.header, lambda: track_cloud(bodies.positions, bodies.tracks), encode_dense_cloud
            ),
        }

    def skeletons(self) -> tuple[list[HostArray], list[HostArray]]:
        """For each person, the two ends of each bone that is seen, and the joints that are."""
        assert self.joints is not None
        shown = (self.detections.keypoints[..., 2] > VISIBLE) & np.isfinite(self.joints).all(axis=2)
        ends = np.array(bones(self.detector.keypoint_names), int).reshape(-1, 2)
        people = list(zip(self.joints, shown, strict=True))
        lines = [joints[ends[seen[ends].all(axis=1)].ravel()] for joints, seen in people]
        return lines, [joints[seen] for joints, seen in people]

    def _encode_bodies(self, header: Header, bodies: Bodies) -> Bytes:
        names, ids = ([texts[i] for i in bodies.rows] for texts in (self.names, self.identities.texts))
        scores = self.detections.scores[bodies.rows]
        return encode_detections_3d(header, bodies.boxes, bodies.positions, names, scores, ids)

    def _keypoints(self) -> Cloud:
        table = np.empty(self.detections.keypoints.shape[:2], _KEYPOINT)
        floats = table[..., None].view(np.float32)
        floats[..., :3] = self.detections.keypoints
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

    def _lists(self, namespace: str, kind: int, size: float, points: list[HostArray]) -> Markers:
        drawn = [i for i, own in enumerate(points) if len(own)]  # RViz objects to an empty list
        scale = (size, 0, 0) if kind == LINE_LIST else (size, size, size)
        shapes = np.tile([0, 0, 0, 0, 0, 0, 1, *scale], (len(drawn), 1))
        colours = [self.identities.colours[i] for i in drawn]
        return Markers(namespace, kind, drawn, shapes, colours, points=[points[i] for i in drawn])

    def _draw(self, picture: HostArray, i: int, colour: Colour, pen: int) -> None:
        super()._draw(picture, i, colour, pen)
        keypoints = enumerate(self.detections.keypoints[i].tolist())
        joints = {k: (round(x), round(y)) for k, (x, y, score) in keypoints if score > VISIBLE}
        for a, b in bones(self.detector.keypoint_names):
            if a in joints and b in joints:
                cv2.line(picture, joints[a], joints[b], colour, pen, cv2.LINE_AA)
        for joint in joints.values():
            cv2.circle(picture, joint, pen + 1, (255, 255, 255), cv2.FILLED, cv2.LINE_AA)
