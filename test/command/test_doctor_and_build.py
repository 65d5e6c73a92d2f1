import dataclasses
import os
import re

import numpy as np
import pytest
from support import data, models
from support.command import run_installed

from gpu_perception import LidarSegmenter, PoseDetector
from gpu_perception.cli.build import compare_detections, compare_segmentations
from gpu_perception.cli.doctor import checks, self_test
from gpu_perception.gpu import remedies
from gpu_perception.inference import tensorrt_build


def broken(tmp_path, module, code):
    """The environment in which importing `module` runs `code`."""
    (tmp_path / f"{module}.py").write_text(code)
    return {"PYTHONPATH": f"{tmp_path}:{os.environ.get('PYTHONPATH', '')}"}


def test_every_trial_of_the_self_test_passes(network_device):
    assert list(dict(self_test.failures(network_device)).values()) == [None] * 9


@pytest.mark.parametrize(
    ("code", "finding", "remedy"),
    [
        ("raise ImportError('libGL.so.1')", "ImportError: libGL.so.1", "--force-reinstall"),
        ("import os; os.abort()", "it crashes Python", "--force-reinstall"),
    ],
)
@pytest.mark.long
def test_doctor_survives_a_broken_library_and_names_the_cure(tmp_path, code, finding, remedy):
    output = run_installed("doctor", code=1, **broken(tmp_path, "cv2", code))
    assert re.search(
        f"problem +libraries +opencv-python-headless: {finding}\n +\\$ pip install {remedy} opencv", output
    )


def test_too_little_shared_memory_is_a_problem_only_for_ros():
    levels = [
        checks.shared_memory(megabytes << 20, ros).level
        for megabytes, ros in ((64, True), (64, False), (999, True))
    ]
    assert levels == ["problem", "note", "ok"]


@pytest.mark.cuda
def test_doctor_on_a_gpu_with_and_without_cupy(tmp_path):
    assert "clustering: as on the CPU" in run_installed("doctor")
    output = run_installed(
        "doctor", code=1, **broken(tmp_path, "cupy", "raise ModuleNotFoundError(name='cupy')")
    )
    assert re.search('CuPy is not installed\n +\\$ pip install "?cupy-cuda1', output)


def test_build_needs_a_gpu(tmp_path):
    assert "but no NVIDIA" in run_installed(
        "build", models.lidar_folder(tmp_path), code=2, CUDA_VISIBLE_DEVICES=""
    )
    assert "--layout is not for a lidar model" in run_installed(
        "build", tmp_path, "--layout", "yolov8", code=2
    )


@pytest.mark.cuda
def test_build_leaves_the_engine_that_a_later_run_uses(tmp_path):
    if not tensorrt_build.library():
        pytest.skip("needs TensorRT")
    model, cache = models.spelled_softmax_folder(tmp_path / "model", 1), ("--cache-dir", tmp_path / "cache")
    output = run_installed("build", model, *cache)
    assert output.count("building an") == 2
    assert float(re.search(r"([\d.]+)% of", output)[1]) > 99
    data.small_street().tofile(tmp_path / "a.bin")
    assert "building an" not in run_installed(
        "segment", tmp_path / "a.bin", "-o", tmp_path, "--model", model, *cache
    )


def test_the_comparisons_of_precisions(tmp_path):
    full = LidarSegmenter(device="cpu")(data.blobs([[5, 0, 0]], size=4))
    half = dataclasses.replace(
        full, labels=full.labels + np.array([1, 0, 0, 0]), scores=full.scores - [1, 0.25, 0, 0]
    )
    assert (
        compare_segmentations(half, full)
        == "75.00% of 4 points have the same label; their scores differ by up to 0.2500"
    )

    full = PoseDetector(models.one_person(tmp_path)[1], layout="end2end", device="cpu")(data.noise(64, 64))
    half = dataclasses.replace(
        full,
        boxes=np.vstack([full.boxes + 30, full.boxes + 0.5]),
        scores=np.array([0.9, 0.7]),
        keypoints=np.vstack([full.keypoints + 30, full.keypoints + 0.25]),
    )
    assert compare_detections(half, full) == (
        "2 detection(s) against 1; scores differ by up to 0.0500, "
        "boxes by 0.50 px and visible keypoints by 0.25 px"
    )


@pytest.mark.parametrize(("cuda", "package"), [(12, "nvimgcodec-tegra-cu12>"), (13, "nvimgcodec-cu13[all]>")])
def test_a_jetson_is_told_the_decoder_for_its_jetpack(monkeypatch, cuda, package):
    monkeypatch.setattr(remedies, "_is_jetson", lambda: True)
    assert package in remedies.nvimagecodec(cuda)
