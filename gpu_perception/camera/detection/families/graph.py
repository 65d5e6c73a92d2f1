"""Adds steps before and behind an ONNX model."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from ....core.errors import ModelError
from ....inference.network import Shape
from ....inference.onnx_file import declared_shape, real_inputs
from ..letterbox import Placement, fit_input

_OLDEST_OPSET = 11
_PREFIX = "gpu_perception"


class Graph:
    """Tensors go by their names. The outputs that it works on are [1, rows, columns]."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self._model, self._graph, self._numbers = model, model.graph, itertools.count()
        self._added: list[onnx.NodeProto] = []
        self.inputs = {value.name: declared_shape(value) for value in real_inputs(model)}
        self.outputs = {value.name: declared_shape(value) for value in model.graph.output}
        self.operators = {node.op_type for node in model.graph.node}
        self.metadata = {entry.key: entry.value for entry in model.metadata_props}

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """The result of one more node. An input that is no name is a constant."""
        return self._add(kind, inputs, 1, attributes)[0]

    def output(self, name: str) -> str:
        return self.op("Cast", name, to=TensorProto.FLOAT)

    def columns(self, table: str, start: int, end: int = 2**31) -> str:
        return self.op("Slice", table, [start], [end], [2])

    def join(self, *tables: Any) -> str:
        """Side by side."""
        return self.op("Concat", *tables, axis=2)

    def best_column(self, table: str) -> tuple[str, str]:
        """Each row's greatest value, and its place."""
        values, places = self._add("TopK", (table, [1]), 2, {"axis": 2})
        return values, self.output(places)

    def take_pictures(
        self, asked: Shape, usual: Shape, convert: Callable[[str], str], channels_last: bool = False
    ) -> tuple[int, int]:
        """Make the input [1, 3, height, width] of RGB from 0 to 1. Returns its height and width."""
        if (
            max(one.version for one in self._model.opset_import if one.domain in ("", "ai.onnx"))
            < _OLDEST_OPSET
        ):
            raise ModelError(f"its ONNX opset is too old; export it with {_OLDEST_OPSET} or later")
        old = next((one for one in real_inputs(self._model) if len(self.inputs[one.name]) == 4), None)
        if old is None:
            raise ModelError(f"expected a picture as the input, found {self.inputs}")
        declared = self.inputs[old.name]
        shape = fit_input(
            (declared[0], declared[3], *declared[1:3]) if channels_last else declared, asked, usual
        )
        converted = convert(name := self._name())
        if channels_last:
            converted = self.op("Transpose", converted, perm=(0, 2, 3, 1))
        self._added.append(
            helper.make_node("Cast", [converted], [old.name], to=old.type.tensor_type.elem_type)
        )
        for node in reversed(self._added):
            self._graph.node.insert(0, node)
        self._added.clear()
        old.CopyFrom(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape))
        return shape[2], shape[3]

    def fix_input(self, name: str, value: Any) -> None:
        """Make a further input a constant."""
        old = next(one for one in self._graph.input if one.name == name)
        dtype = helper.tensor_dtype_to_np_dtype(old.type.tensor_type.elem_type)
        self._graph.initializer.append(numpy_helper.from_array(np.asarray(value, dtype), name))
        self._graph.input.remove(old)

    def finish(
        self, table: str, layout: str, placement: Placement, keypoints: Shape = (), classes: int = 0
    ) -> None:
        """`table` becomes the only output. The metadata says how to read it; see metadata.py."""
        self._graph.node.extend(self._added)
        del self._graph.output[:]
        self._graph.output.append(helper.make_tensor_value_info(table, TensorProto.FLOAT, (1, None, None)))
        told = {
            f"{_PREFIX}.placement": tuple(placement),
            f"{_PREFIX}.classes": classes,
            "kpt_shape": keypoints,
        }
        told |= {f"{_PREFIX}.layout": layout, "task": "pose" if keypoints else "detect"}
        helper.set_model_props(self._model, self.metadata | {key: str(value) for key, value in told.items()})

    def steps_behind(self, output: str, operator: str) -> set[str]:
        """The operators on the way from the last nodes of that kind to an output."""
        return {node.op_type for node in self._nodes_behind(output, operator)}

    def constants_behind(self, output: str, operator: str, users: tuple[str, ...]) -> set[float]:
        """The single numbers that such `users` on that way take as their second input."""
        nodes = list(self._nodes_behind(output, operator))
        tensors = {tensor.name: tensor for tensor in self._graph.initializer}
        tensors |= {node.output[0]: node.attribute[0].t for node in nodes if node.op_type == "Constant"}
        used = [tensors.get(node.input[1]) for node in nodes if node.op_type in users]
        values = [numpy_helper.to_array(tensor) for tensor in used if tensor and tensor.data_type]
        return {value.item() for value in values if value.size == 1}

    def _nodes_behind(self, output: str, operator: str) -> Iterator[onnx.NodeProto]:
        makers, names = {name: node for node in self._graph.node for name in node.output}, [output]
        while names:
            if node := makers.pop(names.pop(), None):
                yield node
                names += {operator: [], "Reshape": node.input[:1]}.get(node.op_type, node.input)

    def inferred_columns(self, output: str) -> int:
        """How many an output has; -1 if that is not known."""
        if self.outputs[output][-1] > 0:
            return self.outputs[output][-1]
        inferred = onnx.shape_inference.infer_shapes(self._model).graph.output
        return next(declared_shape(value)[-1] for value in inferred if value.name == output)

    def _add(self, kind: str, inputs: tuple[Any, ...], count: int, attributes: dict[str, Any]) -> list[str]:
        names = [one if isinstance(one, str) else self._constant(one) for one in inputs]
        results = [self._name() for _ in range(count)]
        self._added.append(helper.make_node(kind, names, results, results[0], **attributes))
        return results

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        self._graph.initializer.append(numpy_helper.from_array(array, name := self._name()))
        return name

    def _name(self) -> str:
        return f"{_PREFIX}/{next(self._numbers)}"
