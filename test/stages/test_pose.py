import json

import cv2
import numpy as np
import pytest
from support import models, references, sensors
from support.data import noise
from support.references import assert_identical

from gpu_perception import PoseDetector


def assert_matches(poses, scores, boxes, keypoints):
    keypoints = np.array(keypoints)
    confident = keypoints[..., 2] > 0.5
    errors = (
        np.abs(poses.scores - scores),
        np.abs(poses.boxes - boxes),
        np.abs(poses.keypoints - keypoints)[confident][:, :2],
    )
    print("score, box and keypoint errors:", *(f"{error.max():.4f}" for error in errors))
    assert len(poses) == len(scores)
    assert [error.max() <= limit for error, limit in zip(errors, (0.02, 1.5, 1.5), strict=True)] == [True] * 3


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_yolo11_finds_the_people_that_ultralytics_finds(network_device, assets, precision):
    detector = PoseDetector(assets / "models/yolo11n-pose.onnx", device=network_device, precision=precision)
    for name, people in json.loads((assets / "expected/yolo11n-pose.json").read_text()).items():
        poses = detector(cv2.imread(str(assets / "data/photos" / name)))
        assert_matches(poses, *([person[key] for person in people] for key in ("score", "xyxy", "keypoints")))
    assert (detector.class_name(0), detector.keypoint_names[9]) == ("person", "left_wrist")


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_yolov7_finds_the_face(network_device, assets, precision):
    detector = PoseDetector(
        assets / "models/yolov7-lite-e-face.onnx", device=network_device, precision=precision
    )
    landmarks = [
        (205.1, 100.7, 1),
        (246.8, 102.9, 1),
        (224.8, 129.0, 1),
        (202.1, 139.5, 1),
        (245.4, 140.5, 1),
    ]
    poses = detector(cv2.imread(str(assets / "data/photos/astronaut.png")))
    assert_matches(poses, [0.877], [(181.5, 55.7, 270.4, 177.1)], [landmarks])
    assert detector.class_name(0) == "face"


@pytest.fixture(scope="module")
def network_input(network_device, tmp_path_factory):
    """What a 48 × 64 network is shown, from 0 to 255."""
    mirror = models.mirror_model(tmp_path_factory.mktemp("mirror") / "model.onnx", 48, 64)
    detector = PoseDetector(**mirror, device=network_device)
    return lambda image: detector(image).keypoints[0, :, 2].reshape(3, 48, 64) * 255


@pytest.mark.parametrize(
    "size",
    [
        (48, 64),
        (96, 128),
        (427, 640),
        (640, 427),
        (1080, 1920),
        (144, 192),
        (192, 100),
        (240, 320),
        (13, 20),
        (31, 64),
        (1, 1),
    ],
)
def test_the_letterbox_is_ultralytics(network_input, size):
    bgr = noise(*size, 3)
    np.testing.assert_allclose(network_input(bgr), references.letterbox(bgr, 48, 64), atol=1.001)


@pytest.mark.parametrize("encoding", sensors.CAMERAS)
def test_the_letterbox_reads_every_encoding(network_input, encoding):
    samples, bgr = sensors.encode(noise(48, 64, 3), encoding)
    seen = network_input(sensors.as_camera_writes(samples, encoding))
    np.testing.assert_allclose(seen, bgr[..., ::-1].transpose(2, 0, 1), atol=1e-3)


def test_a_sliver_of_an_image_keeps_one_row(network_input):
    assert (network_input(np.zeros((1, 1000), np.uint8)) == 0).sum() == 3 * 64


def detector_of(path, device, rows, classes=1, **settings):
    """Rows are cx, cy, w, h, the class scores, and one keypoint."""
    model = models.constant_model(path / "model.onnx", np.transpose(rows))
    return PoseDetector(
        model, layout="yolov8", num_classes=classes, num_keypoints=1, device=device, **settings
    )


def test_nms_matches_a_plain_loop(network_device, tmp_path):
    rng = np.random.default_rng(0)
    rows = np.hstack(
        [rng.uniform(10, 54, (1500, 2)), rng.uniform(4, 16, (1500, 2)), rng.random((1500, 6))]
    ).astype("f4")
    boxes = np.hstack([rows[:, :2] - rows[:, 2:4] / 2, rows[:, :2] + rows[:, 2:4] / 2])
    scores, classes = rows[:, 4:7].max(axis=1), rows[:, 4:7].argmax(axis=1)
    detector = detector_of(tmp_path, network_device, rows, classes=3)
    for confidence, iou, most in (0.25, 0.45, 1000), (0.9, 0.1, 300), (0, 0.7, 20):
        detector.update(confidence=confidence, iou=iou, max_detections=most)
        poses = detector(noise(64, 64))
        kept = [i for i in references.nms(boxes, scores, classes, iou) if scores[i] > confidence][:most]
        assert_identical(poses.scores, scores[kept])
        assert_identical(poses.classes, classes[kept].astype(np.int32))
        assert_identical(poses.boxes, boxes[kept])
        assert_identical(poses.keypoints, rows[kept, None, 7:])


def test_thresholds_are_strict_and_a_suppressed_box_suppresses_nothing(network_device, tmp_path):
    chain = [[x, 10, 12, 10, score, 0, 0, 0] for x, score in ((10, 0.875), (13, 0.75), (16, 0.625))]
    at_iou = [[x, 40, 12, 10, 0.5, 0, 0, 0] for x in (20, 24)]  # a tie, too: the first row goes first
    detector = detector_of(
        tmp_path, network_device, [*chain, *at_iou, [50, 50, 4, 4, 0.25, 0, 0, 0]], iou=0.5
    )
    assert detector(noise(64, 64)).boxes[:, 0].tolist() == [4, 10, 14, 18]
    detector.update(confidence=0.9)
    nothing = detector(noise(64, 64))
    assert (nothing.boxes.shape, nothing.keypoints.shape) == ((0, 4), (0, 1, 3))


def test_results_are_in_source_pixels_and_clipped_as_sizes_change(network_device, tmp_path):
    detector = detector_of(tmp_path, network_device, [[32, 32, 16, 60, 0.9, 40, 2, 0.5]])
    for size, box, keypoint in [
        ((427, 640), [240, 0, 400, 427], [400, 0]),
        ((640, 427), [140, 20, 300, 620], [300, 20]),
        ((32, 32), [12, 1, 20, 31], [20, 1]),
    ]:
        poses = detector(noise(*size, 3))
        np.testing.assert_allclose(
            [*poses.boxes[0], *poses.keypoints[0, 0]], [*box, *keypoint, 0.5], atol=1e-3
        )


def test_rows_that_are_not_finite_are_dropped_with_a_warning(network_device, tmp_path):
    rows = [[9, 9, 4, 4, np.nan, 1, 1, 1], [np.inf, 9, 4, 4, 0.9, 1, 1, 1], [30, 30, 4, 4, 0.5, np.nan, 1, 1]]
    detector = detector_of(tmp_path, network_device, rows)
    poses = detector(noise(64, 64))
    assert (poses.boxes.tolist(), poses.keypoints.tolist()) == ([[28, 28, 32, 32]], [[[0, 0, 0]]])
    assert "precision:=fp32" in detector.warnings["output"]
