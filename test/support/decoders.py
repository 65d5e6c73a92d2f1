"""The real models, run as their authors describe it, with no code of the package."""

import cv2
import numpy as np
import onnxruntime

from . import references


def _run(model, tensor):
    session = onnxruntime.InferenceSession(str(model), providers=["CPUExecutionProvider"])
    return session.run(None, {session.get_inputs()[0].name: tensor})[0][0]


def _in_corner(bgr, side, padding):
    ratio = side / max(bgr.shape[:2])
    resized = cv2.resize(bgr, (int(bgr.shape[1] * ratio), int(bgr.shape[0] * ratio)))
    square = np.full((side, side, 3), padding, np.uint8)
    square[: resized.shape[0], : resized.shape[1]] = resized
    return square, ratio


def yolox(model, bgr, confidence):
    """Boxes, scores and classes."""
    square, ratio = _in_corner(bgr, 416, 114)
    rows = _run(model, square.transpose(2, 0, 1)[None].astype(np.float32))
    cells = np.array([(x, y, s) for s in (8, 16, 32) for y in range(416 // s) for x in range(416 // s)])
    centres, sizes = (rows[:, :2] + cells[:, :2]) * cells[:, 2:], np.exp(rows[:, 2:4]) * cells[:, 2:]
    boxes = np.hstack([centres - sizes / 2, centres + sizes / 2]) / ratio
    scores, classes = rows[:, 4] * rows[:, 5:].max(axis=1), rows[:, 5:].argmax(axis=1)
    boxes, scores, classes = (one[scores > confidence] for one in (boxes, scores, classes))
    kept = references.nms(boxes, scores, classes, 0.45)
    return boxes[kept].clip(0, bgr.shape[1::-1] * 2), scores[kept], classes[kept]


def yunet(model, bgr, confidence):
    """Boxes, scores and landmarks, by OpenCV."""
    square, ratio = _in_corner(bgr, 640, 0)
    _, faces = cv2.FaceDetectorYN.create(str(model), "", (640, 640), confidence, 0.45).detect(square)
    boxes = np.hstack([faces[:, :2], faces[:, :2] + faces[:, 2:4]])
    return boxes / ratio, faces[:, 14], faces[:, 4:14].reshape(-1, 5, 2) / ratio


def movenet(model, bgr, confidence):
    """Boxes, scores and keypoints."""
    ratio = 512 / max(bgr.shape[:2])
    resized = cv2.resize(bgr, (round(bgr.shape[1] * ratio), round(bgr.shape[0] * ratio)))
    top, left = (512 - np.array(resized.shape[:2])) // 2
    square = np.zeros((1, 512, 512, 3), np.int32)
    square[0, top : top + resized.shape[0], left : left + resized.shape[1]] = resized[..., ::-1]
    rows = _run(model, square)
    rows = rows[np.argsort(-rows[:, 55])][: (rows[:, 55] > confidence).sum()]

    def in_picture(y_and_x):
        return ((512 * y_and_x[..., ::-1] - [left, top]) / ratio).clip(0, bgr.shape[1::-1])

    joints = rows[:, :51].reshape(-1, 17, 3)
    boxes = in_picture(rows[:, 51:55].reshape(-1, 2, 2)).reshape(-1, 4)
    return boxes, rows[:, 55], np.dstack([in_picture(joints[..., :2]), joints[..., 2]])
