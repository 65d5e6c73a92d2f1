import json
import logging
import os
import select
import signal
import socket
import subprocess
import sys
import threading

import numpy as np
import onnx
import onnxruntime
import pytest
from support import models
from support.data import noise
from support.models import node

from gpu_perception import LidarSegmenter, ModelError, PoseDetector
from gpu_perception.inference import find_model, tensorrt_build
from gpu_perception.inference.cache import Cache
from gpu_perception.inference.half import to_half
from gpu_perception.inference.progress import wait_for

needs_tensorrt = pytest.mark.skipif(not tensorrt_build.library(), reason="needs TensorRT")
ONE_BOX = {"layout": "end2end", "num_keypoints": 1}


@pytest.fixture
def model(tmp_path):
    return models.constant_model(
        tmp_path / "model.onnx", [[1, 2, 3, 4, 0.5, 0, 1, 1, 1]], metadata={"names": ["cat"]}
    )


def works(detector):
    return detector(noise(64, 64)).boxes.tolist() == [[1, 2, 3, 4]]


def test_fp16_leaves_softmax_in_fp32(tmp_path):
    halved = to_half(onnx.load(models.spelled_softmax_folder(tmp_path, gain=40) / "model.onnx"))
    assert models.uses_half(halved) == ["Conv", "Conv"]
    tensor = np.zeros((1, 5, 16, 256), np.float32)
    tensor[0, 2] = 1
    np.testing.assert_allclose(
        onnxruntime.InferenceSession(halved.SerializeToString()).run(None, {"in": tensor})[0],
        tensor,
        atol=1e-6,
    )


def test_fp16_leaves_preprocessing_and_an_inner_exp_in_fp32(tmp_path):
    steps = [
        ("Mul", "k"),
        ("Conv", "w"),
        ("Relu",),
        ("Exp",),
        ("Mul", "k"),
        ("Log",),
        ("Relu",),
        ("Conv", "w"),
        ("Add", "k"),
    ]
    names = ["in", *map(str, range(len(steps) - 1)), "out"]
    nodes = [node(step[0], [names[i], *step[1:]], [names[i + 1]]) for i, step in enumerate(steps)]
    folder = models.lidar_folder(
        tmp_path, nodes, {"k": np.float32(2), "w": np.ones((5, 5, 1, 1), np.float32)}
    )
    assert models.uses_half(to_half(onnx.load(folder / "model.onnx"))) == ["Conv", "Relu", "Relu", "Conv"]


def test_fp16_halves_all_of_yolo11s_layers_but_its_box_decoding(assets):
    original = onnx.load(assets / "models/yolo11n-pose.onnx")
    convolutions = sum(step.op_type == "Conv" for step in original.graph.node)
    assert models.uses_half(to_half(original)).count("Conv") == convolutions - 1


@needs_tensorrt
@pytest.mark.parametrize("precision", ["fp16", "fp32"])
def test_an_engine_builds_without_a_gpu(tmp_path, precision):
    if not tensorrt_build.is_rtx():
        pytest.skip("only TensorRT for RTX builds without a GPU")
    graph = onnx.load(models.spelled_softmax_folder(tmp_path, gain=1) / "model.onnx")
    assert len(tensorrt_build.build_engine(graph, precision, for_this_gpu=False)) > 1000


@needs_tensorrt
def test_tensorrt_for_rtx_says_that_it_has_no_nms(tmp_path):
    if not tensorrt_build.is_rtx():
        pytest.skip("full TensorRT has it")
    graph = onnx.load(models.spelled_softmax_folder(tmp_path, gain=1) / "model.onnx")
    graph.graph.node[0].op_type = "NonMaxSuppression"
    with pytest.raises(ModelError, match="export it without, install tensorrt-cu12"):
        tensorrt_build.build_engine(graph, "fp16", for_this_gpu=False)


def test_a_damaged_model_is_refused(network_device, model):
    whole = model.read_bytes()
    for content in (
        b"",
        b"PK\3\4 a PyTorch checkpoint",
        whole[: len(whole) // 2],
        whole.replace(b"Floor", b"Flour"),
    ):
        model.write_bytes(content)
        with pytest.raises(ModelError, match=r"cannot use the model .*model\.onnx"):
            PoseDetector(model, device=network_device)


def test_an_engine_on_the_cpu_is_refused(tmp_path):
    (tmp_path / "model.engine").touch()
    with pytest.raises(ModelError, match="needs the GPU and TensorRT"):
        PoseDetector(tmp_path / "model.engine", device="cpu")


def test_the_cache_returns_only_what_is_whole(tmp_path):
    cache = Cache(str(tmp_path / "new"))
    cache.write("a", b"engine")
    assert (cache.read("a"), cache.read("b"), [path.name for path in cache.folder.iterdir()]) == (
        b"engine",
        None,
        ["a"],
    )
    whole = (cache.folder / "a").read_bytes()
    for damaged in b"", whole[:-1], b"E" + whole[1:]:
        (cache.folder / "a").write_bytes(damaged)
        assert cache.read("a") is None


def test_a_cache_that_cannot_be_written_is_only_a_warning(tmp_path, caplog):
    (tmp_path / "file").touch()
    Cache(str(tmp_path / "file" / "cache")).write("a", b"engine")
    assert "set cache_dir" in caplog.text


def test_a_long_build_shows_that_it_is_alive_and_can_be_interrupted(caplog):
    caplog.set_level(logging.INFO)
    release = threading.Event()

    def work():
        for _ in range(3000):
            if "still building" in caplog.text:
                signal.raise_signal(signal.SIGINT)
                release.wait(30)
                return
            release.wait(0.01)

    with pytest.raises(KeyboardInterrupt):
        wait_for(work, "building", report_every=0)
    release.set()


def test_hub_names_are_checked():
    with pytest.raises(ModelError, match="must have the form hf://owner/repo"):
        find_model("hf://owner/repo")


def test_a_cached_model_starts_without_asking_the_hub(tmp_path):
    pytest.importorskip("huggingface_hub")
    repository, commit = tmp_path / "models--owner--repo", "0" * 40
    for name, text in ("refs/main", commit), (f"snapshots/{commit}/a.onnx", ""):
        (repository / name).parent.mkdir(parents=True)
        (repository / name).write_text(text)
    code = "from gpu_perception.inference.files import *; print(find_model('hf://owner/repo/a.onnx'))"
    with socket.create_server(("127.0.0.1", 0)) as hub:
        places = {"HF_HUB_CACHE": str(tmp_path), "HF_ENDPOINT": f"http://127.0.0.1:{hub.getsockname()[1]}"}
        found = subprocess.check_output([sys.executable, "-c", code], env=os.environ | places, text=True)
        assert select.select([hub], [], [], 0)[0] == []
    assert found == f"{repository}/snapshots/{commit}/a.onnx\n"


def test_a_file_comes_from_the_hub():
    hub = pytest.importorskip("huggingface_hub")
    try:
        hub.get_hf_file_metadata(hub.hf_hub_url("Xenova/all-MiniLM-L6-v2", "config.json"))
    except Exception as error:  # none of our code has run yet
        pytest.skip(f"the hub cannot be reached: {error}")
    path = find_model("hf://Xenova/all-MiniLM-L6-v2@main/config.json")
    assert json.loads(path.read_text())["model_type"] == "bert"


@pytest.mark.cuda
@needs_tensorrt
class TestEngines:
    def test_they_are_cached_by_model_and_precision_and_rebuilt_if_damaged(self, model, tmp_path, caplog):
        caplog.set_level(logging.INFO)

        def builds(**settings):
            caplog.clear()
            assert works(
                PoseDetector(model, device="cuda", cache_dir=tmp_path / "cache", **ONE_BOX, **settings)
            )
            return "building an" in caplog.text

        assert [builds(), builds(), builds(precision="fp32"), builds(precision="fp32")] == [
            True,
            False,
            True,
            False,
        ]
        for path in (tmp_path / "cache").iterdir():
            path.write_bytes(path.read_bytes()[:100])
        assert [builds(), builds()] == [True, False]
        for path in (tmp_path / "cache").iterdir():
            Cache(str(tmp_path / "cache")).write(path.name, b"whole, but another TensorRT's" * 10)
        assert builds()
        models.constant_model(model, [[1, 2, 3, 4, 0.75, 0, 1, 1, 1]])
        assert builds()

    def test_a_ready_engine_runs_with_or_without_ultralytics_header(self, model, tmp_path):
        plan, path = tensorrt_build.build_engine(onnx.load(model), "fp32"), tmp_path / "model.engine"
        path.write_bytes(plan)
        assert works(PoseDetector(path, device="cuda", **ONE_BOX))
        header = json.dumps({"names": {"0": "cat"}, "kpt_shape": [1, 3], "end2end": True}).encode()
        path.write_bytes(len(header).to_bytes(4, "little") + header + plan)
        detector = PoseDetector(path, device="cuda")
        assert (works(detector), detector.class_name(0)) == (True, "cat")

        for content in b"", b"foreign" * 100, plan[: len(plan) // 2], b"\xff\0\0\0{":
            path.write_bytes(content)
            with pytest.raises(ModelError, match=r"not a whole engine|cut short"):
                PoseDetector(path, device="cuda")

    def test_a_segmenter_that_overflows_in_fp16_gives_way_to_fp32(self, tmp_path):
        identity = np.eye(5, dtype=np.float32)[..., None, None]
        nodes = [
            node("Conv", ["in", "up"], ["huge"]),
            node("Relu", ["huge"], ["kept"]),
            node("Conv", ["kept", "down"], ["out"]),
        ]
        folder = models.lidar_folder(tmp_path, nodes, {"up": identity * 60000, "down": identity / 1000})
        for precision in "fp16", "fp32":
            segmenter = LidarSegmenter(folder, device="cuda", precision=precision)
            assert segmenter(np.array([[4, 28, 0, 0.25]])).labels.tolist() == [10]
            assert "output" not in segmenter.warnings
