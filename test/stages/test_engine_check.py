"""The comparison of a new engine with ONNX Runtime."""

import numpy as np
import pytest
from support import data, models
from support.models import node

from gpu_perception import LidarSegmenter, ObjectDetector, PoseDetector
from gpu_perception.inference import HostNetwork, tensorrt_build


class Spoilt(HostNetwork):
    """A real network whose outputs go wrong, as those of a faulty engine do."""

    def __init__(self, network, spoil):
        super().__init__(network.runtime, network.tensors, network.metadata)
        self.run = lambda tensor: list(map(spoil, network.run(tensor)))


def rounded(output):
    return output.astype(np.float16).astype(np.float32)


@pytest.mark.parametrize(("kind", "model"), [(ObjectDetector, "yolox_nano"), (PoseDetector, "yolo11n-pose")])
def test_a_detectors_wrong_results_are_noticed_and_rounding_is_not(assets, kind, model):
    detect = kind(assets / f"models/{model}.onnx", device="cpu")
    network = detect._backend._network

    def difference(spoil):
        return detect._compare(Spoilt(network, spoil), network)

    assert difference(rounded) is None
    assert "best score" in difference(lambda output: output / 2)
    assert "misses" in difference(lambda output: output + 90 * (output > 2))
    assert difference(lambda output: output * np.nan) == "its output is not finite"


def test_a_segmenters_wrong_results_are_noticed_and_rounding_is_not(assets):
    segment = LidarSegmenter(assets / "models/mininet", device="cpu")
    rangenet = segment._network
    network = rangenet._backend._network
    assert rangenet._compare(segment.settings, Spoilt(network, rounded), network) is None
    shifted = Spoilt(network, lambda output: np.roll(output, 300, axis=3))
    assert "labels are others" in rangenet._compare(segment.settings, shifted, network)


@pytest.mark.cuda
@pytest.mark.skipif(not tensorrt_build.library(), reason="needs TensorRT")
def test_an_engine_that_overflows_in_fp16_gives_way_to_fp32(tmp_path, caplog):
    nodes = [
        node("Conv", ["in", "large"], ["wide"]),
        node("Relu", ["wide"], ["positive"]),
        node("Conv", ["positive", "small"], ["back"]),
        node("ReduceMax", ["back"], ["score"], keepdims=0),
        node("Mul", ["score", "place"], ["scored"]),
        node("Add", ["scored", "row"], ["out"]),
    ]
    constants = {"large": np.full((8, 3, 3, 3), 6e4, "f4"), "small": np.full((1, 8, 1, 1), 1e-4, "f4")}
    constants |= {"place": np.float32([[[0, 0, 0, 0, 5e-4, 0]]]), "row": np.float32([[[8, 8, 40, 40, 0, 0]]])}
    path = models.save(tmp_path / "a.onnx", nodes, (1, 3, 64, 64), {"out": (1, 1, 6)}, constants)
    picture = np.full((64, 64, 3), 255, np.uint8) - data.noise(64, 64, 3) // 100
    for _ in "built", "cached":
        caplog.clear()
        found = ObjectDetector(path, device="cuda", layout="end2end", cache_dir=tmp_path)(picture)
        assert found.scores == pytest.approx([0.645], abs=0.01)
        assert "its fp16 engine differs from ONNX Runtime" in caplog.text
        assert "using fp32" in caplog.text
