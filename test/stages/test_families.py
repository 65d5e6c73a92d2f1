"""Each family's conventions: real models against references, and small graphs with known answers."""

import json

import cv2
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from scipy.special import logit
from support import decoders, models, street_photos
from support.data import noise
from support.models import node

from gpu_perception import ModelError, ObjectDetector, PoseDetector
from gpu_perception.inference import tensorrt_build

CLEARLY = 0.03  # above the confidence; nearer to it, rounding decides


def photos(assets):
    return [cv2.imread(str(path)) for path in sorted((assets / "data/photos").iterdir())]


def assert_agree(found, boxes, scores, confidence, keypoints=None):
    """Within 1.5 px and 0.02. Returns how many were compared."""
    assert (found.scores > confidence + CLEARLY).sum() <= len(scores)
    clear = np.flatnonzero(scores > confidence + CLEARLY)
    for i in clear:
        twin = np.abs(found.boxes - boxes[i]).max(axis=1).argmin()
        np.testing.assert_allclose(found.boxes[twin], boxes[i], atol=1.5)
        assert found.scores[twin] == pytest.approx(scores[i], abs=0.02)
        if keypoints is not None:
            seen = found.keypoints[twin, :, 2] > 0.5
            np.testing.assert_allclose(found.keypoints[twin, seen, :2], keypoints[i, seen, :2], atol=1.5)
    return len(clear)


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_yolox_agrees_with_a_plain_decoder(network_device, assets, precision):
    path, count = assets / "models/yolox_nano.onnx", 0
    detect = ObjectDetector(path, device=network_device, precision=precision)
    for photo in photos(assets):
        boxes, scores, classes = decoders.yolox(path, photo, 0.25)
        count += assert_agree(found := detect(photo), boxes, scores, 0.25)
        assert found.classes[0] == classes[0]
    assert count >= 7
    assert list(detect.class_names.values())[:3] == ["person", "bicycle", "car"]


@pytest.mark.skipif(cv2.getVersionMajor() + cv2.getVersionMinor() / 100 < 4.08, reason="needs OpenCV 4.8")
@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_yunet_agrees_with_opencv(network_device, assets, precision):
    path = assets / "models/yunet_n_640.onnx"
    detect = PoseDetector(path, confidence=0.6, device=network_device, precision=precision)
    for photo in photos(assets):
        boxes, scores, landmarks = decoders.yunet(path, photo, 0.6)
        assert assert_agree(detect(photo), boxes, scores, 0.6, landmarks)
    assert (detect.class_name(0), len(detect.keypoint_names)) == ("face", 5)


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
@pytest.mark.long
def test_movenet_agrees_with_a_plain_decoder(network_device, assets, precision):
    path, count = assets / "models/movenet-multipose.onnx", 0
    detect = PoseDetector(path, device=network_device, precision=precision)
    for photo in photos(assets):
        boxes, scores, keypoints = decoders.movenet(path, photo, 0.25)
        count += assert_agree(detect(photo), boxes, scores, 0.25, keypoints)
    assert (count >= 3, detect.class_name(0), detect.keypoint_names[9]) == (True, "person", "left_wrist")


def test_tiles_find_far_pedestrians(network_device, assets):
    detect, found = ObjectDetector(assets / "models/yolox_nano.onnx", device=network_device), []
    for tiles in 0, 2:
        detect.update(tiles=tiles)
        found.append(street_photos.count_pedestrians(detect, assets))
    assert (found[0][0] <= 2, found[1][0] >= 9, found[1][1] <= 4) == (True, True, True), found


def named_model(path, nodes, inputs, outputs, constants):
    """`inputs` and `outputs` map names to shapes. The mean of each of the picture's planes is in "means"."""
    kinds = {"pixel_mask": TensorProto.INT64, "orig_target_sizes": TensorProto.INT64}
    values = [
        [helper.make_tensor_value_info(name, kinds.get(name, 1), shape) for name, shape in some.items()]
        for some in (inputs, outputs)
    ]
    first = [
        node("ReduceMean", [next(iter(inputs))], ["means"], axes=[2, 3], keepdims=0),
        node("ReduceMax", ["means"], ["most"], keepdims=0),
        node("Sub", ["most", "most"], ["zero"]),
    ]
    tensors = [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()]
    graph = helper.make_graph([*first, *nodes], "test", *values, tensors)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), str(path))
    return path


def constant_outputs(path, inputs, **outputs):
    nodes = [node("Add", [f"all_{name}", "zero"], [name]) for name in outputs]
    constants = {f"all_{name}": np.float32([value]) for name, value in outputs.items()}
    shapes = {name: (1, *np.shape(value)) for name, value in outputs.items()}
    return named_model(path, nodes, inputs, shapes, constants)


PICTURE = {"pixel_values": (1, 3, 64, 64)}
QUERIES = [[0.25, 0.5, 0.25, 0.5], [0.26, 0.5, 0.25, 0.5], [0.9, 0.9, 0.1, 0.1]]


@pytest.mark.parametrize(
    ("count", "car", "names"),
    [(92, 3, ("logits", "pred_boxes")), (80, 2, ("logits", "pred_boxes")), (91, 3, ("labels", "dets"))],
    ids=["DETR", "RT-DETR and D-FINE", "RF-DETR"],
)
def test_a_detrs_queries_are_stretched_to_the_picture_and_not_suppressed(
    network_device, tmp_path, count, car, names
):
    logits = np.full((3, count), -30.0)
    logits[:2, car] = logit([0.6, 0.9])
    if count == 92:
        logits[:, -1] = 0  # nothing, which softmax weighs the others against
    inputs = PICTURE | ({"pixel_mask": (1, 64, 64)} if count == 92 else {})
    model = constant_outputs(tmp_path / "m.onnx", inputs, **dict(zip(names, (logits, QUERIES), strict=True)))
    detect = ObjectDetector(model, device=network_device)
    found = detect(noise(100, 400, 3))
    np.testing.assert_allclose(found.boxes, [[54, 25, 154, 75], [50, 25, 150, 75]], atol=0.1)
    np.testing.assert_allclose(found.scores, [0.9, 0.6], atol=0.002)
    assert list(map(detect.class_name, found.classes)) == ["car", "car"]


@pytest.mark.parametrize(
    ("model_type", "seen"), [("rt_detr", [1, 0.4, 0.2]), ("lw_detr", [2.2489, -0.25, -0.9156])]
)
def test_a_hubs_config_gives_the_variant_and_the_names(network_device, tmp_path, model_type, seen):
    """Each plane's mean is one query's logit."""
    nodes = [node("Reshape", ["means", "column"], ["logits"]), node("Add", ["boxes", "zero"], ["pred_boxes"])]
    constants = {"column": [1, 3, 1], "boxes": np.float32([QUERIES])}
    outputs = {"logits": (1, 3, 1), "pred_boxes": (1, 3, 4)}
    (tmp_path / "onnx").mkdir()
    model = named_model(tmp_path / "onnx/model.onnx", nodes, PICTURE, outputs, constants)
    with pytest.raises(ModelError, match="set layout to one of detr, rt_detr, rf_detr"):
        ObjectDetector(model, device=network_device)
    (tmp_path / "config.json").write_text(json.dumps({"model_type": model_type, "id2label": {"0": "pallet"}}))
    detect = ObjectDetector(model, device=network_device)
    found = detect(np.full((10, 30, 3), (51, 102, 255), np.uint8))
    np.testing.assert_allclose(logit(found.scores), seen, atol=0.01)
    assert detect.class_names == {0: "pallet"}


def test_rt_detr_as_its_authors_export_it(network_device, tmp_path):
    inputs = {"images": (1, 3, 64, 64), "orig_target_sizes": (1, 2)}
    outputs = {"labels": [16, 0], "boxes": [[16, 16, 32, 48], [0, 0, 5, 5]], "scores": [0.75, 0.125]}
    detect = ObjectDetector(constant_outputs(tmp_path / "m.onnx", inputs, **outputs), device=network_device)
    found = detect(noise(128, 256, 3))
    assert (found.boxes.tolist(), found.classes.tolist()) == ([[64, 32, 128, 96]], [16])


def test_rtmo_whose_number_of_people_is_not_fixed(network_device, tmp_path):
    """It has its own NMS, and lowers its results by a share of the first plane's mean."""
    dets = np.float32([[[8, 4, 24, 28, 0.875], [40, 4, 56, 28, 0.5]]])
    keypoints = np.tile(np.float32([[[[16, 8, 1]], [[48, 8, 0.25]]]]), (1, 1, 17, 1))
    nodes = [
        node("Gather", ["means", "first"], ["blue"], axis=1),
        node("Div", ["blue", "white"], ["least"]),
        node("NonMaxSuppression", ["boxes", "scores", "limit", "iou"], ["kept"]),
        node("Gather", ["kept", "last"], ["rows"], axis=1),
        node("Sub", ["all_dets", "least"], ["lowered"]),
        node("Gather", ["lowered", "rows"], ["dets"], axis=1),
        node("Gather", ["all_keypoints", "rows"], ["keypoints"], axis=1),
    ]
    nodes.insert(2, node("Add", ["all_scores", "zero"], ["scores"]))
    constants = {"first": 0, "last": 2, "white": np.float32(2550), "limit": [50], "iou": np.float32([0.5])}
    constants |= {"boxes": dets[..., :4], "all_scores": dets[:, None, :, 4]}
    constants |= {"all_dets": dets, "all_keypoints": keypoints}
    outputs = {"dets": (1, "people", 5), "keypoints": (1, "people", 17, 3)}
    model = named_model(tmp_path / "m.onnx", nodes, {"input": (1, 3, 64, 64)}, outputs, constants)
    if network_device == "cuda" and tensorrt_build.library() and tensorrt_build.is_rtx():
        with pytest.raises(ModelError, match="its own NMS, which TensorRT for RTX"):
            PoseDetector(model, device=network_device)
        return
    found = PoseDetector(model, device=network_device)(np.full((64, 128, 3), (255, 0, 0), np.uint8))
    lowered = (255 + 114) / 2 / 2550
    np.testing.assert_allclose(found.scores, dets[0, :, 4] - lowered, atol=0.002)
    np.testing.assert_allclose(found.boxes, 2 * (dets[0, :, :4] - lowered), atol=0.05)
    assert found.keypoints[:, 0].tolist() == [[32, 16, 1], [96, 16, 0.25]]


@pytest.mark.parametrize(
    ("rows", "row", "transposed"),
    [
        (1008, [32, 32, 20, 10, 0.5, 0, 0, 1, *[0] * 77], False),
        (336, [32, 32, 20, 10, 1, 0, 0, 0.5, *[0] * 77], False),
        (336, [32, 32, 20, 10, 0, 0, 0.5, *[0] * 77], True),
        (300, [22, 27, 42, 37, 0.5, 2], False),
    ],
    ids=["YOLOv5 and 7", "YOLOv6", "YOLOv8 to 12", "YOLOv10 and 26"],
)
def test_yolo_exports_without_metadata_are_recognised(network_device, tmp_path, rows, row, transposed):
    table = np.outer(np.arange(rows) == 5, row)
    model = models.constant_model(tmp_path / "m.onnx", table.T if transposed else table, size=(128, 128))
    detect = ObjectDetector(model, device=network_device)
    found = detect(noise(128, 128))
    assert (found.boxes.tolist(), found.scores.tolist()) == ([[22, 27, 42, 37]], [0.5])
    assert detect.class_name(found.classes[0]) == "car"


@pytest.mark.parametrize("kind", [ObjectDetector, PoseDetector])
def test_an_unknown_model_is_told_what_was_found_and_what_is_supported(tmp_path, kind):
    model = models.constant_model(tmp_path / "classifier.onnx", np.zeros(1000))
    with pytest.raises(ModelError, match=r"classifier.onnx.*found the outputs \[\[1, 1000\]\].*YOLOX, DETR"):
        kind(model, device="cpu")
