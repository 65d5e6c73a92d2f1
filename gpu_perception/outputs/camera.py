"""The topics of the pose node."""

import cv2
import numpy as np

from ..frames import Cloud, Image
from ..frames.colour import to_bgr
from ..gpu.arrays import HostArray
from ..labels import PALETTE
from ..pose import PoseDetector, Poses
from ..pose.skeletons import bones
from ..wire import Header
from ..wire.sensor import encode_cloud, encode_image
from ..wire.vision import encode_detections_2d
from . import Outputs

_KEYPOINT = np.dtype([*((name, np.float32) for name in ("u", "v", "score", "x", "y", "z")), ("id", np.int32)])
_VISIBLE = 0.5  # the keypoint score from which a joint is drawn


def pose_outputs(header: Header, image: Image, detector: PoseDetector, poses: Poses) -> Outputs:
    names = [detector.class_name(number) for number in poses.classes.tolist()]

    def detections() -> bytes:
        return encode_detections_2d(header, poses.boxes, names, poses.scores, [""] * len(poses))

    def keypoints() -> bytes:
        table = np.empty(poses.keypoints.shape[:2], _KEYPOINT)
        table["u"], table["v"], table["score"] = np.moveaxis(poses.keypoints, 2, 0)
        table["x"] = table["y"] = table["z"] = np.nan
        table["id"] = -1
        return encode_cloud(header, Cloud.from_array(table))

    def annotated() -> bytes:
        picture = to_bgr(image)
        draw_poses(picture, poses, names, bones(detector.keypoint_names))
        return encode_image(header, Image.from_array(picture))

    return {"detections": detections, "keypoints": keypoints, "image": annotated}


def draw_poses(picture: HostArray, poses: Poses, names: list[str], skeleton: list[tuple[int, int]]) -> None:
    pen = max(round(sum(picture.shape[:2]) / 700), 1)
    for i in reversed(range(len(poses))):  # the best on top
        colour = tuple(int(PALETTE[i % len(PALETTE)]).to_bytes(3, "little"))
        left, top, right, bottom = poses.boxes[i].round().astype(int).tolist()
        cv2.rectangle(picture, (left, top), (right, bottom), colour, pen)
        caption, origin = f"{names[i]} {poses.scores[i]:.2f}", (left + pen, max(top - 3 * pen, 12 * pen))
        cv2.putText(picture, caption, origin, cv2.FONT_HERSHEY_SIMPLEX, 0.4 * pen, colour, pen, cv2.LINE_AA)

        joints = {
            k: (round(x), round(y))
            for k, (x, y, score) in enumerate(poses.keypoints[i].tolist())
            if score > _VISIBLE
        }
        for a, b in skeleton:
            if a in joints and b in joints:
                cv2.line(picture, joints[a], joints[b], colour, pen, cv2.LINE_AA)
        for joint in joints.values():
            cv2.circle(picture, joint, pen + 1, (255, 255, 255), cv2.FILLED, cv2.LINE_AA)
