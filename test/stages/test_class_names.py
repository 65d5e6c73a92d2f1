"""Class lists as people save them, and the names of fine-tuned models."""

import json

import numpy as np
import onnx
import onnx.parser
import pytest
from support import data, models
from support.command import run

from gpu_perception import ModelError, ObjectDetector
from gpu_perception.camera.detection.class_names import COCO_IDS
from gpu_perception.camera.detection.layout import find_layout
from gpu_perception.camera.detection.metadata import Metadata
from gpu_perception.camera.detection.types import DetectorSettings

NAMES = {0: "fork lift", 1: "pallet", 2: "Bär"}
LISTS = {
    "plain.txt": "fork lift\npallet\nBär\n",
    "spaced.txt": "0  fork lift\n1  pallet\n2  Bär",
    "from_one.txt": "1. fork lift\n2. pallet\n3. Bär\n",
    "colons.names": "0: fork lift\n1: pallet\n\n2: Bär\n",
    "sheet.csv": '0;"fork lift"\n1;pallet\n2;Bär\n',
    "bare.json": '["fork lift", "pallet", "Bär"]',
    "numbered.json": '{"0": "fork lift", "1": "pallet", "2": "Bär"}',
    "bare.yaml": "- fork lift\n- pallet\n- Bär\n",
}
FINISHED_DETR = """<ir_version: 8, opset_import: ["": 16]>
g (float[N,3,64,64] images, int64[N,2] orig_target_sizes)
=> (int64[N,1] labels, float[N,1,4] boxes, float[N,1] scores)
<float[1,4] all = {0.1, 0.2, 0.9, 0.3}, int64[1] k = {1}, int64 classes = {COUNT},
float[1,1,4] box = {1, 1, 9, 9}> {
    scores, index = TopK(all, k)
    boxes = Identity(box)
    LABELS
}"""


def three_classes(folder):
    return models.constant_model(folder / "a.onnx", np.zeros((7, 84)))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", LISTS)
def test_a_list_gives_the_same_names_however_it_was_saved(tmp_path, name, encoding):
    (tmp_path / name).write_bytes(LISTS[name].replace("\n", "\r\n").encode(encoding))
    assert (
        ObjectDetector(three_classes(tmp_path), class_names=tmp_path / name, device="cpu").class_names
        == NAMES
    )


def test_names_may_start_with_numbers(tmp_path):
    (tmp_path / "a.txt").write_text("30 km/h\n50 km/h\n70 km/h")
    names = ObjectDetector(three_classes(tmp_path), class_names=tmp_path / "a.txt", device="cpu").class_names
    assert names == {0: "30 km/h", 1: "50 km/h", 2: "70 km/h"}


@pytest.mark.parametrize(
    ("labels", "count", "name"),
    [
        ("whole = Div(index, classes) many = Mul(whole, classes) labels = Sub(index, many)", 80, "car"),
        ("labels = Mod(index, classes)", 80, "car"),
        ("labels = Mod(index, classes)", 3, "class_2"),
        ("labels = Identity(index)", 80, "class_2"),
    ],
)
def test_a_finished_detr_gets_cocos_names_only_if_it_has_80_classes(tmp_path, labels, count, name):
    text = FINISHED_DETR.replace("LABELS", labels).replace("COUNT", str(count))
    onnx.save(onnx.parser.parse_model(text), tmp_path / "a.onnx")
    detect = ObjectDetector(tmp_path / "a.onnx", device="cpu")
    assert list(map(detect.class_name, detect(data.noise(64, 64, 3)).classes)) == [name]


def test_a_fine_tuned_rf_detr_takes_its_own_list_or_its_metadata(tmp_path):
    def rf_detr(**metadata):
        nodes = [models.node("Identity", [f"{name}_"], [name]) for name in ("dets", "labels")]
        constants = {"dets_": np.full((1, 2, 4), 0.5, "f4"), "labels_": np.zeros((1, 2, 4), "f4")}
        shapes = dict.fromkeys(["dets", "labels"], (1, 2, 4))
        return models.save(tmp_path / "a.onnx", nodes, (1, 3, 56, 56), shapes, constants, metadata)

    (tmp_path / "a.txt").write_text(LISTS["plain.txt"], "utf-8")
    assert ObjectDetector(rf_detr(), class_names=tmp_path / "a.txt", device="cpu").class_names == NAMES
    told = json.dumps(
        {"class_names": sorted(NAMES.values()), "class_id_to_name": NAMES, "resize_antialias": False}
    )
    assert ObjectDetector(rf_detr(rfdetr_inference=told), device="cpu").class_names == NAMES


def test_other_spellings_of_cocos_names_get_its_ids(tmp_path):
    spellings = {"couch": "sofa", "motorcycle": "motorbike", "potted plant": "pottedplant", "tv": "tvmonitor"}
    names = {number: spellings.get(name, name) for number, name in enumerate(COCO_IDS)}
    (tmp_path / "config.json").write_text(json.dumps({"id2label": names}))
    model = models.constant_model(tmp_path / "a.onnx", [[1, 1, 9, 9, 0.9, 57], [1, 1, 9, 9, 0.8, 3]])
    (tmp_path / "a.pgm").write_bytes(b"P5 64 64 255 " + bytes(64 * 64))
    run(
        "detect", tmp_path / "a.pgm", "-o", tmp_path / "out", "--model", model, "--classes", "couch,motorbike"
    )
    found = json.loads((tmp_path / "out/a_detect_coco.json").read_text())["annotations"]
    assert [one["category_id"] for one in found] == [63, 4]


def test_an_engine_of_ultralytics_rt_detr_is_not_read_as_yolo():
    metadata = Metadata({"task": "detect", "description": "Ultralytics rt-detr-l model trained on coco.yaml"})
    with pytest.raises(ModelError, match="give the ONNX file"):
        find_layout((640, 640), [(1, 300, 6)], metadata, DetectorSettings("a.engine"), False)
