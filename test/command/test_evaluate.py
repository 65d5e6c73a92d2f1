import json

import numpy as np
import pytest
from support.command import run

from gpu_perception import LidarSegmenter
from gpu_perception.io import scene


def test_scores_of_a_scan_that_can_be_counted_by_hand(tmp_path):
    # A moving car is a car, and a lane marking road; the instance in the upper bits does not matter.
    truth = [10, 252 | 7 << 16, 10, 40, 60, 48, 70, 0, 99]
    found = [10, 10, 0, 40, 40, 70, 72, 40, 40]
    for name, values in {"labels": truth, "found": found, "velodyne": [0] * 36}.items():
        (tmp_path / name).mkdir()
        np.array(values, "<u4").tofile(tmp_path / name / ("0.bin" if name == "velodyne" else "0.label"))
    (tmp_path / "velodyne/1.bin").write_bytes(bytes(16))

    report = json.loads(run("evaluate", tmp_path, "--predictions", tmp_path / "found", "--json"))
    assert report["iou"] == {"car": 2 / 3, "road": 1, "sidewalk": 0, "vegetation": 0, "terrain": 0}
    assert (report["accuracy"], report["ground_f1"], report["without_labels"]) == (4 / 7, 2 / 3, 1)
    assert report["lost"] == 0
    assert "accuracy                57.1%" in run("evaluate", tmp_path, "--predictions", tmp_path / "found")

    (tmp_path / "labels/1.label").write_bytes(bytes(8))
    assert "1.bin: it has 1 points, but" in run("evaluate", tmp_path, code=1)
    assert "give --labels" in run("evaluate", tmp_path, "--labels", tmp_path, code=2)


@pytest.mark.long
@pytest.mark.parametrize(
    ("knn", "expected"), [("--no-use-knn", [93.2, 86.0, 93.3]), ("--use-knn", [94.3, 86.6, 93.9])]
)
def test_the_accuracies_of_lidar_bonnetal(network_device, assets, knn, expected):
    scans = assets / "data/kitti/velodyne/000000.bin", assets / "data/kitti_val"
    output = run(
        "evaluate", *scans, "--model", assets / "models/mininet", knn, "--json", "--device", network_device
    )
    report, _ = json.JSONDecoder().raw_decode(output, output.index("{"))  # stderr may tell of an engine
    accuracies = [100 * scan["accuracy"] for scan in report["scans"]]
    print(accuracies)
    np.testing.assert_allclose(accuracies, expected, atol=0.06 if network_device == "cpu" else 0.1)


@pytest.fixture
def street(tmp_path):
    """With the labels of another data set: 1 ground, 5 person, 7 car, 2 the rest."""
    scan = scene.cast(0, beams=32, columns=512)
    scan.points.tofile(tmp_path / "0.bin")
    ours = {scene.ROAD: 1, scene.SIDEWALK: 1, scene.PERSON: 5, scene.CAR: 7}
    labels = np.array([ours.get(label, 2) for label in scan.labels.tolist()], "<u4")
    labels.tofile(tmp_path / "0.label")
    return tmp_path, labels, LidarSegmenter(device="cpu")(scan.points).ground


def test_another_data_sets_labels_are_told_apart_from_ours(street):
    folder, labels, found = street
    report = json.loads(run("evaluate", folder, "--truth-ground", 1, "--json", "--device", "cpu"))
    assert (
        report["ground_f1"] == 2 * (found & (labels == 1)).sum() / (found.sum() + (labels == 1).sum()) > 0.97
    )
    assert report["lost"] == pytest.approx(found[labels != 1].mean())

    flags = "--truth-ground", 1, "--truth-ignored", 2, "--truth-objects", 5, "--json", "--device", "cpu"
    report = json.loads(run("evaluate", folder, *flags))
    assert report["ground_f1"] == 2 * (found & (labels == 1)).sum() / (
        found[labels != 2].sum() + (labels == 1).sum()
    )
    assert report["lost"] == pytest.approx(found[labels == 5].mean())


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ((), "not SemanticKITTI's, which has no 2, 5, 7; say what they mean with --truth-ground"),
        (("--ground-labels", 1), "the ground gets 49; give the truth's ground as --truth-ground"),
        (("--truth-ground", 3), "no point has one of the true ground labels [3]"),
    ],
)
def test_labels_that_would_score_nothing_are_refused(street, flags, words):
    assert words in run("evaluate", street[0], *flags, code=2)


def test_cluster_explains_ground_labels_without_49(street):
    output = run("cluster", street[0], "-o", street[0] / "out", "--ground-labels", "1,40")
    assert "with ground_labels [1, 40] the ground counts as one large object" in output
