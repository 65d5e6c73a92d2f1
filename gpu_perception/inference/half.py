"""Casts the body of an ONNX graph to FP16, since strongly typed TensorRT networks take types from the graph.

The body is what lies between the first and the last layer with weights. Preprocessing before it, and
softmax and box decoding behind it, stay in FP32: they are cheap, and they need the range and the digits.
"""

from collections.abc import Iterable, Sequence

import numpy as np
import onnx
from onnx import NodeProto, TensorProto, helper, numpy_helper

_WEIGHTED = {"Conv", "ConvTranspose", "Gemm"}
_ONLY_FIRST_INPUT = {"Resize", "Upsample"}  # their scales must stay float32
_SAFE = {
    *_WEIGHTED,
    *_ONLY_FIRST_INPUT,
    *("Add", "Sub", "Mul", "MatMul", "Max", "Min", "Clip", "BatchNormalization"),
    *("Relu", "LeakyRelu", "PRelu", "Elu", "Sigmoid", "HardSigmoid", "HardSwish", "Tanh", "Mish"),
    *("MaxPool", "AveragePool", "GlobalAveragePool", "GlobalMaxPool", "ReduceMax"),
    *("Concat", "Split", "Slice", "Gather", "Pad", "Reshape", "Transpose", "Flatten", "Identity"),
    *("Squeeze", "Unsqueeze", "Expand", "Tile", "DepthToSpace", "SpaceToDepth"),
}
_WIDENING = {"Exp", "Pow"}  # results beyond FP16's 65504, until one of these brings them back:
_NARROWING = {"Div", "Log", "Sqrt", "Reciprocal", *_WEIGHTED}
_FP16_MAX = float(np.finfo(np.float16).max)


def to_half(model: onnx.ModelProto) -> onnx.ModelProto:
    """A copy that computes its body in FP16. Inputs and outputs keep their names and types."""
    model = onnx.shape_inference.infer_shapes(model)
    graph = model.graph
    if any(node.op_type == "DequantizeLinear" for node in graph.node):
        return model  # a quantised model has chosen its own types
    weights = {tensor.name: tensor for tensor in graph.initializer}
    types = {
        value.name: value.type.tensor_type.elem_type
        for value in (*graph.input, *graph.value_info, *graph.output)
    }
    types |= {name: tensor.data_type for name, tensor in weights.items()}
    weights |= {
        n.output[0]: n.attribute[0].t
        for n in graph.node
        if n.op_type == "Constant" and n.attribute[0].name == "value"
    }
    too_large = {name for name, tensor in weights.items() if _overflows(tensor)}

    nodes: list[NodeProto] = []
    halved: set[str] = set()
    for node, in_body in zip(graph.node, _body(graph.node, too_large), strict=True):
        data = node.input[:1] if node.op_type in _ONLY_FIRST_INPUT else node.input
        floats = {name for name in data if types.get(name) == TensorProto.FLOAT}
        if not (in_body and floats and all(types.get(name) for name in data if name)):
            nodes.append(node)
            continue
        for name in sorted(floats - halved):
            if name in weights:
                graph.initializer.append(
                    numpy_helper.from_array(
                        numpy_helper.to_array(weights[name]).astype(np.float16), _half(name)
                    )
                )
            else:
                nodes.append(helper.make_node("Cast", [name], [_half(name)], to=TensorProto.FLOAT16))
        results = [name for name in node.output if types.get(name) == TensorProto.FLOAT]
        halved.update(floats, results)
        node.input[:] = [_half(name) if name in floats else name for name in node.input]
        node.output[:] = [_half(name) if name in results else name for name in node.output]
        # Each result is also cast back under its own name. The runtime drops the casts that nothing reads.
        nodes += [
            node,
            *(helper.make_node("Cast", [_half(name)], [name], to=TensorProto.FLOAT) for name in results),
        ]

    converted = helper.make_graph(nodes, graph.name, graph.input, graph.output, graph.initializer)
    model.graph.CopyFrom(converted)
    return model


def _half(name: str) -> str:
    return f"{name}/fp16"


def _overflows(tensor: TensorProto) -> bool:
    return tensor.data_type == TensorProto.FLOAT and bool(
        (np.abs(numpy_helper.to_array(tensor)) > _FP16_MAX).any()
    )


def _body(nodes: Sequence[NodeProto], too_large: Iterable[str]) -> list[bool]:
    """For each node, whether it may compute in FP16."""
    wide, distributions, after_layer = set(too_large), set[str](), set[str]()
    is_layer, is_safe = [], []
    for node in nodes:
        reads_wide = not wide.isdisjoint(node.input)
        # A convolution over a softmax is box decoding (YOLOv8's DFL), not a layer.
        reads_distribution = bool(node.input) and node.input[0] in distributions
        is_layer.append(node.op_type in _WEIGHTED and not reads_distribution)
        if is_layer[-1] or not after_layer.isdisjoint(node.input):
            after_layer.update(node.output)
        is_safe.append(node.op_type in _SAFE and not reads_wide and node.output[0] in after_layer)
        if node.op_type in _WIDENING or (reads_wide and node.op_type not in _NARROWING):
            wide.update(node.output)
        normalises = node.op_type == "Softmax" or (node.op_type == "Div" and reads_wide)
        if normalises or (reads_distribution and node.op_type in ("Transpose", "Reshape")):
            distributions.update(node.output)

    before_layer: set[str] = set()
    in_body = []
    for node, layer, safe in zip(nodes[::-1], is_layer[::-1], is_safe[::-1], strict=True):
        feeds_layer = layer or not before_layer.isdisjoint(node.output)
        if feeds_layer:
            before_layer.update(filter(None, node.input))
        in_body.append(feeds_layer and safe)
    return in_body[::-1]
