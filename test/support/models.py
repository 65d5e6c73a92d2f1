"""Small ONNX graphs whose right answers are known."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

node = helper.make_node


def save(path, nodes, input_shape, outputs, constants, metadata=None, dtype=np.float32):
    """The input is called "in"; `outputs` maps names to shapes."""
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    graph = helper.make_graph(
        nodes,
        "test",
        [helper.make_tensor_value_info("in", kind, input_shape)],
        [helper.make_tensor_value_info(name, kind, shape) for name, shape in outputs.items()],
        [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    helper.set_model_props(model, {key: str(value) for key, value in (metadata or {}).items()})
    onnx.save(model, str(path))
    return path


def constant_model(path, *outputs, size=(64, 64), metadata=None, dtype=np.float32):
    """Gives `outputs` whatever it is shown."""
    nodes = [node("ReduceMin", ["in"], ["least"], keepdims=0), node("Floor", ["least"], ["zero"])]
    nodes += [node("Add", [f"table{i}", "zero"], [f"out{i}"]) for i in range(len(outputs))]
    constants = {f"table{i}": np.asarray(output, dtype)[None] for i, output in enumerate(outputs)}
    shapes = {f"out{i}": (1, *np.shape(output)) for i, output in enumerate(outputs)}
    return save(path, nodes, (1, 3, *size), shapes, constants, metadata, dtype)


def one_person(folder):
    """The command's flags for a model that always finds the same person, whose nose is not seen."""
    keypoints = np.column_stack([20 + np.arange(17), 10 + 2 * np.arange(17), np.arange(17) > 0])
    path = constant_model(folder / "person.onnx", [[10, 8, 50, 58, 0.75, 0, *keypoints.ravel()]])
    return "--model", path, "--layout", "end2end"


def mirror_model(path, height, width):
    """One detection, whose keypoint scores are the network's whole input."""
    count = 3 * height * width
    nodes = [
        node("Reshape", ["in", "column"], ["scores"]),
        node("Concat", ["places", "scores"], ["keypoints"], axis=2),
        node("Reshape", ["keypoints", "row"], ["flat"]),
        node("Concat", ["box", "flat"], ["out"], axis=2),
    ]
    constants = {
        "column": np.array([1, count, 1]),
        "places": np.zeros((1, count, 2), np.float32),
        "row": np.array([1, 1, 3 * count]),
        "box": np.array([[[0, 0, width, height, 1, 0]]], np.float32),
    }
    save(path, nodes, (1, 3, height, width), {"out": (1, 1, 6 + 3 * count)}, constants)
    return {"model": path, "layout": "end2end", "num_keypoints": count}


CLASS_LABELS = (0, 40, 10, 30, 50)
MEANS, STDS = (12, 1, 0.5, -1, 0.25), (12, 11, 7, 0.8, 0.16)

ARCH = """\
dataset:
  sensor:
    fov_up: 3
    fov_down: -25
    img_prop:
      width: 256
      height: 16
    img_means: [12, 1, 0.5, -1, 0.25]
    img_stds: [12, 11, 7, 0.8, 0.16]
post:
  KNN:
    use: True
    params:
      knn: 5
      search: 5
      sigma: 1.0
      cutoff: 1.0
"""
DATA = """\
labels:
  0: "unlabeled"
  40: "road"
  10: "voiture à 4 <roues>"
  30: "person"
  50: "building"
color_map:
  0: [0, 0, 0]
  40: [255, 0, 255]
  10: [245, 150, 100]
  30: [30, 30, 255]
  50: [0, 200, 255]
learning_map_inv:
  0: 0
  1: 40
  2: 10
  3: 30
  4: 50
"""


def lidar_folder(folder, nodes=None, constants=None, size=(16, 256), classes=5):
    """By default the network gives its input back, so that class i is "channel i is the greatest"."""
    folder.mkdir(exist_ok=True)
    nodes = nodes or [node("Mul", ["in", "one"], ["out"])]
    constants = {"one": np.float32(1)} if constants is None else constants
    save(folder / "model.onnx", nodes, (1, 5, *size), {"out": (1, classes, *size)}, constants)
    (folder / "arch_cfg.yaml").write_text(ARCH)
    (folder / "data_cfg.yaml").write_text(DATA, encoding="utf-8")
    return folder


def spelled_softmax_folder(folder, gain):
    """Two convolutions that give gain × the input as logits, then Exp, ReduceSum and Div."""
    nodes = [
        node("Conv", ["in", "same"], ["hidden"]),
        node("Conv", ["hidden", "louder"], ["logits"]),
        node("Exp", ["logits"], ["powers"]),
        node("ReduceSum", ["powers", "axis"], ["total"]),
        node("Div", ["powers", "total"], ["out"]),
    ]
    identity = np.eye(5, dtype=np.float32)[..., None, None]
    return lidar_folder(
        folder, nodes, {"same": identity, "louder": identity * np.float32(gain), "axis": np.array([1])}
    )


def uses_half(model):
    """The operators that compute in FP16."""
    inferred = onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True).graph
    halves = {
        value.name for value in inferred.value_info if value.type.tensor_type.elem_type == TensorProto.FLOAT16
    }
    return [step.op_type for step in inferred.node if step.output[0] in halves and step.op_type != "Cast"]
