import numpy as np
import pytest
from support import data, models

from gpu_perception import LidarSegmenter, ModelError

SAVED_AS = {
    "BOM and CRLF": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "exponents": lambda text: text.replace("0.16]", "16e-2]").replace("cutoff: 1.0", "cutoff: 1").encode(),
    "quoted": lambda text: text.replace(": 3\n", ': "3"\n').replace("  1: 40", '  "1": "40"').encode(),
    "yes and 5.0": lambda text: text.replace("True", "yes").replace("knn: 5", "knn: 5.0").encode(),
}


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_configs_as_people_save_them(tmp_path, save):
    folder = models.lidar_folder(tmp_path / "modèle 1")
    clean = LidarSegmenter(folder, device="cpu")(data.small_street())
    (folder / "arch_cfg.yaml").write_bytes(save(models.ARCH))
    (folder / "data_cfg.yaml").write_bytes(save(models.DATA))
    segmenter = LidarSegmenter(folder, device="cpu")
    np.testing.assert_array_equal(segmenter(data.small_street()).scores, clean.scores)
    assert segmenter.class_labels == models.CLASS_LABELS
    assert segmenter.label_table.name(10) == "voiture à 4 <roues>"


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("arch", "fov_up: 3", "fov_up: 3,5", "fov_up must be a finite number, not '3,5'"),
        ("arch", "fov_up: 3", "fov_up: -30", "must be above fov_down"),
        ("arch", "fov_up: 3", "fov_up: 3\n    fov_up: 4", 'duplicate key "fov_up"'),
        ("arch", "    fov_up", "\tfov_up", "not valid YAML.*line 3"),
        ("arch", "fov_down", "fov_dwon", "has no dataset.sensor.fov_down"),
        ("arch", "0.16]", "0]", "img_stds must be from"),
        ("arch", "0.25]", "0,25]", "img_means must hold 5 numbers, not 6"),
        ("arch", "search: 5", "search: 4", "search must be odd"),
        ("arch", models.ARCH, "", "is empty"),
        ("data", "  4: 50\n", "", r"expected .* \[1, 4, 16, 256\].*found \[1, 5, 16, 256\]"),
        ("data", "  4: 50", "  7: 50", "number the classes from 0"),
        ("data", "  4: 50", "  4: -1", "whole number"),
        ("data", "[0, 200, 255]", "[0, 200]", "color_map 50"),
        ("data", "labels:", "Labels:", "needs a section 'labels'"),
    ],
)
def test_a_wrong_config_is_refused_with_its_cause(tmp_path, file, old, new, cause):
    path = models.lidar_folder(tmp_path) / f"{file}_cfg.yaml"
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")
    with pytest.raises(ModelError, match=cause):
        LidarSegmenter(tmp_path, device="cpu")


def test_missing_pieces_are_named(tmp_path):
    with pytest.raises(ModelError, match="nowhere does not exist"):
        LidarSegmenter(tmp_path / "nowhere", device="cpu")
    with pytest.raises(ModelError, match="must be a folder"):
        LidarSegmenter(models.lidar_folder(tmp_path) / "model.onnx", device="cpu")
    (tmp_path / "data_cfg.yaml").unlink()
    with pytest.raises(ModelError, match=r"has no data_cfg\.yaml"):
        LidarSegmenter(tmp_path, device="cpu")


def test_a_model_without_ground_labels_gets_a_warning(tmp_path, caplog):
    LidarSegmenter(models.lidar_folder(tmp_path), ground_labels=[7], device="cpu")
    assert "is in ground_labels [7]" in caplog.text
