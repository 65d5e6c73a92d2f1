from pathlib import Path

import numpy as np
import pytest

from gpu_perception import EuclideanClusterer, LidarSegmenter, PoseDetector, SettingError, SobelFilter
from gpu_perception.lidar.segmentation import SegmenterSettings


@pytest.mark.parametrize(
    ("name", "given", "value"),
    [
        ("min_range", 1, 1.0),
        ("min_range", "1e-2", 0.01),
        ("min_range", np.float32(0.5), 0.5),
        ("knn", 7.0, 7),
        ("use_knn", "Off", False),
        ("device", "CPU", "cpu"),
        ("model", Path("a b"), "a b"),
        ("ground_labels", "[1, 2]", (1, 2)),
        ("ground_labels", np.array([1, 2]), (1, 2)),
        ("ground_labels", 40, (40,)),
        ("ground_labels", [], ()),
    ],
)
def test_values_are_read_as_people_write_them(name, given, value):
    read = getattr(SegmenterSettings(**{name: given}), name)
    assert (read, type(read)) == (value, type(value))


@pytest.mark.parametrize(
    ("stage", "settings", "cause"),
    [
        (EuclideanClusterer, {"tolerance": 0}, "tolerance must be from"),
        (EuclideanClusterer, {"tolerance": np.nan}, "tolerance must be a finite number, not nan"),
        (EuclideanClusterer, {"tolerance": "0,5"}, "not '0,5'"),
        (EuclideanClusterer, {"tolerance": True}, "not True"),
        (EuclideanClusterer, {"tolerence": 1}, "did you mean tolerance"),
        (EuclideanClusterer, {"min_points": 2.5}, "whole number"),
        (EuclideanClusterer, {"max_points": 5}, r"below min_points \(10\)"),
        (
            EuclideanClusterer,
            {"min_height_above_ground": 2, "max_height_above_ground": 1},
            "is below min_height_above",
        ),
        (EuclideanClusterer, {"skip_ground": "maybe"}, "true or false"),
        (EuclideanClusterer, {"ground_labels": range(65)}, "at most 64"),
        (LidarSegmenter, {"search": 4}, "odd"),
        (SobelFilter, {"device": "gpu"}, "one of auto, cuda, cpu, not 'gpu'"),
        (PoseDetector, {}, "model is required"),
    ],
)
def test_a_bad_setting_is_refused_with_its_cause(stage, settings, cause):
    with pytest.raises(SettingError, match=cause):
        stage(**settings)


def test_a_refused_update_changes_nothing():
    clusterer = EuclideanClusterer(device="cpu")
    for changes in {"tolerance": 1, "min_points": -1}, {"tolerance": 1, "device": "cuda"}:
        with pytest.raises(SettingError):
            clusterer.update(**changes)
    assert clusterer.settings.tolerance == 0.5
