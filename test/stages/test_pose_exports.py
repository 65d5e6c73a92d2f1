import numpy as np
import pytest
from scipy.special import logit
from support import models
from support.data import noise

from gpu_perception import ModelError, PoseDetector

CELLS = 64 + 16 + 4  # of a 64 × 64 input
BOX, CORNERS = [30, 20, 20, 10], [20, 15, 40, 25]


def joints(count, scored=True):
    return np.array([[k + 1, 2 * k + 3, 0.75 if scored else 1] for k in range(count)], np.float32)


def table(rows, *parts):
    """All zeros but for one row."""
    row = np.concatenate([np.ravel(part) for part in parts])
    return np.outer(np.arange(rows) == 7, row)


RAW_HEADS = [np.zeros((3, side, side, 21)) for side in (8, 4, 2)]
NAMED = {"kpt_shape": [4, 3], "names": {0: "cat", 1: "dog"}}
# outputs, metadata, settings; keypoints, class
EXPORTS = {
    "yolov8": ([table(CELLS, BOX, 0.5, joints(17)).T], {}, {}, joints(17), 0),
    "yolov8 face": ([table(CELLS, BOX, 0.5, joints(5)).T], {}, {}, joints(5), 0),
    "yolov8 by metadata": ([table(CELLS, BOX, 0.1, 0.5, joints(4)).T], NAMED, {}, joints(4), 1),
    "yolov8 without scores": (
        [table(CELLS, BOX, 0.5, joints(6)[:, :2]).T],
        {"kpt_shape": [6, 2]},
        {},
        joints(6, False),
        0,
    ),
    "yolov8 by keypoints": (
        [table(CELLS, BOX, 0, 0, 0.5, joints(9)).T],
        {},
        {"num_keypoints": 9},
        joints(9),
        2,
    ),
    "yolov7": ([table(3 * CELLS, BOX, 0.8, 0.625, joints(17))], {}, {}, joints(17), 0),
    "yolov7 by classes": (
        [table(3 * CELLS, BOX, 0.8, 0, 0.625, joints(3))],
        {},
        {"num_classes": 2},
        joints(3),
        1,
    ),
    "yolov7 and raw heads": (
        [table(3 * CELLS, BOX, 0.8, 0.625, joints(5)), *RAW_HEADS],
        {},
        {},
        joints(5),
        0,
    ),
    "yolov7 by layout": ([table(10, BOX, 0.8, 0.625, joints(2))], {}, {"layout": "yolov7"}, joints(2), 0),
    "yolov5 face": ([table(3 * CELLS, BOX, 0.8, joints(5)[:, :2], 0.625)], {}, {}, joints(5, False), 0),
    "end to end": ([table(300, CORNERS, 0.5, 3, joints(17))], {}, {}, joints(17), 3),
    "yolo26": ([table(CELLS, CORNERS, 0.5, 1, joints(4))], NAMED | {"end2end": True}, {}, joints(4), 1),
    "nms=True": ([table(300, CORNERS, 0.5, 1, joints(4))], NAMED | {"args": {"nms": True}}, {}, joints(4), 1),
}


@pytest.mark.parametrize(
    ("outputs", "metadata", "settings", "keypoints", "number"), EXPORTS.values(), ids=EXPORTS
)
def test_every_layout(network_device, tmp_path, outputs, metadata, settings, keypoints, number):
    model = models.constant_model(tmp_path / "model.onnx", *outputs, metadata=metadata)
    detector = PoseDetector(model, device=network_device, **settings)
    poses = detector(noise(64, 64, 3))
    assert (poses.boxes.tolist(), poses.classes.tolist()) == ([CORNERS], [number])
    assert poses.scores == pytest.approx([0.5])
    np.testing.assert_array_equal(poses.keypoints, [keypoints])
    assert len(detector.keypoint_names) == len(keypoints)
    if "names" in metadata:
        assert detector.class_name(number) == "dog"


@pytest.mark.parametrize(("anchors", "size"), [((), (23, 30)), (range(1, 19), (9, 10))])
@pytest.mark.parametrize("planar", [False, True])
def test_raw_heads(network_device, tmp_path, caplog, anchors, size, planar):
    heads = [np.full((3, side, 2 * side, 21), -20.0) for side in (4, 8, 2)]  # in any order
    heads[0][1, 2, 3] = [*logit([0.75, 0.25, 0.5, 0.25, 0.8, 0.625]), *[1, -0.25, logit(0.9)] * 5]
    if planar:  # as yolov7-face exports them without --grid
        heads = [head.transpose(0, 3, 1, 2).reshape(63, *head.shape[1:3]) for head in heads]
    model = models.constant_model(tmp_path / "model.onnx", *heads, size=(64, 128))
    poses = PoseDetector(model, anchors=anchors, device=network_device)(noise(64, 128, 3))
    half = np.array([size[0], size[1] / 4]) / 2
    np.testing.assert_allclose(
        poses.boxes, [[*np.subtract((64, 32), half), *np.add((64, 32), half)]], atol=1e-4
    )
    np.testing.assert_allclose(poses.keypoints, [[[72, 16, 0.9]] * 5], atol=1e-4)
    assert poses.scores == pytest.approx([0.5])
    assert ("stock anchors" in caplog.text) == (not anchors)


def test_end_to_end_rows_are_sorted_but_not_suppressed(network_device, tmp_path):
    rows = [[*CORNERS, score, 0, 1, 1, 1] for score in (0.5, 0.75, 0.125)]
    detector = PoseDetector(
        models.constant_model(tmp_path / "m.onnx", rows), layout="end2end", device=network_device
    )
    assert detector(noise(64, 64)).scores.tolist() == [0.75, 0.5]


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize(
    ("size", "metadata", "settings"),
    [
        ((32, 128), {}, {}),
        (("h", "w"), {"imgsz": [32, 128]}, {}),
        (("h", "w"), {}, {"input_size": (32, 128)}),
    ],
)
def test_dynamic_non_square_and_half_inputs(network_device, tmp_path, dtype, size, metadata, settings):
    output = table(CELLS, BOX, 0.5, joints(17)).T
    model = models.constant_model(tmp_path / "model.onnx", output, size=size, metadata=metadata, dtype=dtype)
    poses = PoseDetector(model, device=network_device, **settings)(noise(64, 256, 3))
    assert poses.boxes.tolist() == [[40, 30, 80, 50]]


@pytest.mark.parametrize(
    ("shape", "metadata", "settings", "cause"),
    [
        (
            (84, CELLS),
            {"task": "detect"},
            {},
            r"expected a model with keypoints, found .*\[1, 84, 84\].*'detect'",
        ),
        ((84, CELLS), {}, {}, "set layout, num_classes and num_keypoints"),
        ((3 * CELLS, 85), {}, {}, r"found the outputs \[\[1, 252, 85\]\]"),
        ((300, 6), {}, {}, "expected boxes with keypoints"),
        ((2000, 57), {}, {}, "expected boxes with keypoints"),  # too many rows for end2end
        ((4 + 1 + 3 * 7, CELLS), {}, {}, "set layout"),  # seven keypoints would be a wild guess
        ((63, 8, 8), {}, {}, "expected boxes with keypoints"),
        ((1000,), {}, {}, "expected boxes with keypoints"),
        ((56, CELLS), {}, {"layout": "yolov8", "num_keypoints": 30}, "the layout yolov8"),
        ((56, CELLS), {}, {"input_size": 32}, r"fixed at \[64, 64\]"),
        ((56, CELLS), {"kpt_shape": [1, 2, 3]}, {}, "metadata"),
    ],
)
def test_other_models_are_refused_at_start_up(tmp_path, shape, metadata, settings, cause):
    model = models.constant_model(tmp_path / "model.onnx", np.zeros(shape), metadata=metadata)
    with pytest.raises(ModelError, match=cause):
        PoseDetector(model, device="cpu", **settings)


def test_a_lidar_network_is_refused_for_its_input(tmp_path):
    with pytest.raises(
        ModelError, match=r"expected the input \[1, 3, height, width\], found \[1, 5, 16, 256\]"
    ):
        PoseDetector(models.lidar_folder(tmp_path) / "model.onnx", device="cpu")
