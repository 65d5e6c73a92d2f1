import json

import numpy as np
import pytest
from support.command import run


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
    assert "accuracy                57.1%" in run("evaluate", tmp_path, "--predictions", tmp_path / "found")

    (tmp_path / "labels/1.label").write_bytes(bytes(8))
    assert "1.bin: it has 1 points, but" in run("evaluate", tmp_path, code=1)
    assert "give --labels" in run("evaluate", tmp_path, "--labels", tmp_path, code=2)


@pytest.mark.parametrize(
    ("knn", "expected"), [("--no-use-knn", [93.2, 86.0, 93.3]), ("--use-knn", [94.3, 86.6, 93.9])]
)
def test_the_accuracies_of_lidar_bonnetal(network_device, assets, knn, expected):
    scans = assets / "data/kitti/velodyne/000000.bin", assets / "data/kitti_val"
    output = run(
        "evaluate", *scans, "--model", assets / "models/mininet", knn, "--json", "--device", network_device
    )
    accuracies = [100 * scan["accuracy"] for scan in json.loads(output[output.index("{") :])["scans"]]
    print(accuracies)
    np.testing.assert_allclose(accuracies, expected, atol=0.06 if network_device == "cpu" else 0.1)
