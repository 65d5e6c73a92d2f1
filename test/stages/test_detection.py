"""What the detectors do around any model: classes, rotation, tiles and value ranges."""

import json

import numpy as np
import pytest
from support import models, references
from support.data import noise
from support.models import node

from gpu_perception import Image, ModelError, ObjectDetector, PoseDetector, SettingError, SobelFilter

NAMES = ["Käse", "fork lift", "person"]


@pytest.fixture(scope="module")
def three_things(tmp_path_factory):
    """One of each of three classes, all in one place."""
    table = np.zeros((7, 84))
    table[:4, :3], table[4:, :3] = [[32], [32], [20], [20]], np.diag([0.9, 0.8, 0.7])
    return models.constant_model(tmp_path_factory.mktemp("model") / "m.onnx", table)


NAME_FILES = {
    "plain.txt": "\n".join(NAMES).encode(),
    "windows.names": ("\ufeff" + " \r\n".join(NAMES) + "\r\n\r\n").encode(),
    "list.yaml": f"nc: 3\nnames: [{', '.join(NAMES)}]".encode(),
    "numbered.YML": "names:\n  2: person\n  0: Käse\n  1: fork lift\n".encode(),
    "config.json": json.dumps({"id2label": dict(enumerate(NAMES))}).encode(),
}


@pytest.mark.parametrize("name", NAME_FILES)
def test_a_file_names_the_classes(three_things, tmp_path, name):
    (tmp_path / name).write_bytes(NAME_FILES[name])
    detect = ObjectDetector(three_things, class_names=tmp_path / name, device="cpu")
    assert list(map(detect.class_name, detect(noise(8, 8)).classes)) == NAMES


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"a\nb\n", "names 2 classes, but the model has 3"),
        (b"a\n\nb\nc", "line 2 .* is empty"),
        ("Käse\nb\nc".encode("latin-1"), "as UTF-8"),
        (b"", "must list the names"),
    ],
)
def test_names_that_may_be_wrong_are_refused(three_things, tmp_path, content, cause):
    (tmp_path / "names.txt").write_bytes(content)
    with pytest.raises(ModelError, match=cause):
        ObjectDetector(three_things, class_names=tmp_path / "names.txt", device="cpu")


def test_a_class_without_a_name_is_refused(three_things, tmp_path):
    (tmp_path / "names.yaml").write_text("names:\n  0: a\n  1:\n  2: c\n")
    with pytest.raises(ModelError, match="gives class 1 no name"):
        ObjectDetector(three_things, class_names=tmp_path / "names.yaml", device="cpu")


def test_classes_are_chosen_by_name_or_number_before_the_best_are_counted(
    network_device, three_things, tmp_path
):
    (tmp_path / "names.txt").write_bytes(NAME_FILES["plain.txt"])
    detect = ObjectDetector(three_things, class_names=tmp_path / "names.txt", device=network_device)
    for wanted, most, classes in (["Fork_Lift", "2"], 5, [1, 2]), ("person", 1, [2]), ([], 5, [0, 1, 2]):
        detect.update(classes=wanted, max_detections=most)
        assert detect(noise(8, 8)).classes.tolist() == classes
    with pytest.raises(SettingError, match="no class 'persons'; did you mean person"):
        detect.update(classes=["persons"])
    assert len(detect(noise(8, 8))) == 3


@pytest.fixture(scope="module")
def mirror(network_device, tmp_path_factory):
    """Gives what a 48 × 64 network is shown, from 0 to 255."""
    settings = models.mirror_model(tmp_path_factory.mktemp("mirror") / "model.onnx", 48, 64)

    def shown(image, **changes):
        shown.detector.update(**{"rotation": 0, "value_range": (), "auto_range": False} | changes)
        return shown.detector(image).keypoints[0, :, 2].reshape(3, 48, 64) * 255

    shown.detector = PoseDetector(**settings, device=network_device)
    return shown


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_the_network_sees_the_picture_upright(mirror, degrees):
    upright = noise(100, 150, 3)
    seen = mirror(np.rot90(upright, degrees // 90), rotation=degrees)
    np.testing.assert_allclose(seen, references.letterbox(upright, 48, 64), atol=1.001)


@pytest.fixture(scope="module")
def finder(network_device, tmp_path_factory):
    """Boxes all that is white, if that is at least 3 pixels of its input wide. The keypoint is a corner."""
    nodes = [node("ReduceMin", ["in"], ["grey"], axes=[1], keepdims=0), node("Round", ["grey"], ["white"])]
    for axis, name in (1, "x"), (2, "y"):
        nodes += [
            node("ReduceMax", ["white"], [f"{name}_hit"], axes=[axis], keepdims=0),
            node("Mul", [f"{name}_hit", "rising"], [f"{name}_up"]),
            node("Mul", [f"{name}_hit", "falling"], [f"{name}_down"]),
            node("ReduceMax", [f"{name}_up"], [f"{name}2"], axes=[1]),
            node("ReduceMax", [f"{name}_down"], [f"{name}_rest"], axes=[1]),
            node("Sub", ["side", f"{name}_rest"], [f"{name}1"]),
        ]
    nodes += [
        node("Sub", ["x2", "x1"], ["width"]),
        node("Sub", ["width", "two"], ["excess"]),
        node("Clip", ["excess", "nought", "one"], ["score"]),
        node("Concat", ["x1", "y1", "x2", "y2", "score", "class", "x1", "y1", "score"], ["row"], axis=1),
        node("Reshape", ["row", "shape"], ["out"]),
    ]
    numbers = {"rising": np.arange(1, 65), "falling": np.arange(64, 0, -1), "side": 64, "class": [[0]]}
    constants = {name: np.float32(one) for name, one in (numbers | {"nought": 0, "one": 1, "two": 2}).items()}
    path = tmp_path_factory.mktemp("finder") / "model.onnx"
    models.save(path, nodes, (1, 3, 64, 64), {"out": (1, 1, 9)}, constants | {"shape": [1, 1, 9]})
    return PoseDetector(path, layout="end2end", num_keypoints=1, device=network_device)


def white_box(left, top, right, bottom):
    picture = np.zeros((128, 512), np.uint8)
    picture[top:bottom, left:right] = 255
    return picture


@pytest.mark.parametrize(
    ("degrees", "corner"), [(0, [64, 16]), (90, [64, 96]), (180, [160, 96]), (270, [160, 16])]
)
def test_results_stay_in_the_sources_pixels(finder, degrees, corner):
    finder.update(rotation=degrees, tiles=0)
    found = finder(white_box(64, 16, 160, 96))
    assert (found.boxes.tolist(), found.keypoints[0, :, :2].tolist()) == ([[64, 16, 160, 96]], [corner])


@pytest.mark.parametrize("degrees", [0, 90])
def test_tiles_find_a_small_thing_once_wherever_it_is(finder, degrees):
    for left in range(0, 502, 10):
        picture = white_box(left, 40, left + 10, 50)
        finder.update(rotation=degrees, tiles=0)
        assert len(finder(picture)) == 0
        finder.update(tiles=1)
        np.testing.assert_allclose(finder(picture).boxes, [[left, 40, left + 10, 50]], atol=2)


def test_what_spans_several_tiles_stays_one(finder):
    finder.update(rotation=0, tiles=2)
    np.testing.assert_allclose(finder(white_box(48, 24, 400, 104)).boxes, [[48, 24, 400, 104]], atol=4)
    assert [len(finder(np.zeros(size, np.uint8))) for size in ((1, 1), (1, 4000), (128, 512))] == [0, 0, 0]


GREY = np.r_[np.zeros((2, 64)), np.full((2, 64), 255), noise(44, 64)].astype(np.uint8)


def test_a_sliver_of_16_bits_gets_a_warning_and_a_range_mends_it(mirror):
    thermal = 29_000 + 4 * GREY.astype(np.uint16)
    thermal[9, 9] = 65535  # a hot pixel
    assert np.ptp(mirror(thermal)[0, 10:]) < 5
    assert "uses only 29000 to 30020" in mirror.detector.warnings["values"]
    for changes in {"auto_range": True}, {"value_range": (29_000, 30_020)}:
        np.testing.assert_allclose(mirror(thermal, **changes)[0, 10:], GREY[10:], atol=0.01)
        assert not mirror.detector.warnings
    np.testing.assert_allclose(mirror(thermal, value_range=(30_020, 29_000))[0, 10:], ~GREY[10:], atol=0.01)
    np.testing.assert_allclose(mirror(GREY // 2, auto_range=True)[0], GREY // 2, atol=0.01)


@pytest.mark.parametrize("big_endian", [False, True])
@pytest.mark.parametrize("encoding", ["8SC1", "16SC1", "32SC1", "32FC1", "64FC1", "32FC3"])
def test_other_numbers_are_read_into_their_own_range(mirror, device, encoding, big_endian):
    kind = f"{'<>'[big_endian]}{'if'['F' in encoding]}{int(encoding[:-3]) // 8}"
    values = np.dstack([GREY.astype(int) - 128] * int(encoding[-1])).astype(kind)
    if "F" in encoding:
        values[:2, :2] = np.nan
    image = Image(values.tobytes(), 64, 48, encoding, big_endian=big_endian)
    np.testing.assert_allclose(mirror(image)[0], GREY, atol=0.01)
    np.testing.assert_array_equal(SobelFilter(device=device)(image), references.sobel(GREY))


@pytest.mark.parametrize(
    "wrong", [{"rotation": 45}, {"value_range": (5, 5)}, {"value_range": (1,)}, {"tiles": -1}]
)
def test_wrong_settings_are_refused_by_name(three_things, wrong):
    with pytest.raises(SettingError, match=next(iter(wrong))):
        ObjectDetector(three_things, device="cpu", **wrong)
