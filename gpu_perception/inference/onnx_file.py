"""Reads an ONNX file and fixes the shape of its input."""

from pathlib import Path
from typing import NamedTuple

import onnx

from ..core.errors import ModelError
from .network import Adapt, FitInput, Shape, Tensor

_FLOATS = (onnx.TensorProto.FLOAT, onnx.TensorProto.FLOAT16)


class OnnxFile(NamedTuple):
    model: onnx.ModelProto
    input: Tensor
    metadata: dict[str, str]


def read_onnx(path: Path, fit_input: FitInput, adapt: Adapt | None = None) -> OnnxFile:
    try:
        model = onnx.load(str(path), format="protobuf")
    except OSError:
        raise
    except Exception as error:  # protobuf's and onnx's own
        raise ModelError(f"it is not a whole ONNX file ({error}); export the model to ONNX") from None
    if not model.graph.node:
        raise ModelError("it holds no ONNX graph")
    if adapt:
        adapt(model)

    inputs = real_inputs(model)
    if len(inputs) != 1:
        raise ModelError(f"expected one input, found {[value.name for value in inputs]}")
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    shape, tensor_type = fit_input(declared_shape(inputs[0]), metadata), inputs[0].type.tensor_type
    if tensor_type.elem_type not in _FLOATS:
        found = onnx.TensorProto.DataType.Name(tensor_type.elem_type).lower()
        raise ModelError(f"expected a float32 or float16 input, found {found}")

    for axis, length in zip(tensor_type.shape.dim, shape, strict=True):
        axis.dim_value = length
    dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor_type.elem_type)
    return OnnxFile(model, Tensor(inputs[0].name, shape, dtype), metadata)


def real_inputs(model: onnx.ModelProto) -> list[onnx.ValueInfoProto]:
    """Old exporters list the weights too."""
    weights = {tensor.name for tensor in model.graph.initializer}
    return [value for value in model.graph.input if value.name not in weights]


def declared_shape(value: onnx.ValueInfoProto) -> Shape:
    """-1 on a dynamic axis."""
    return tuple(axis.dim_value if axis.dim_value > 0 else -1 for axis in value.type.tensor_type.shape.dim)
