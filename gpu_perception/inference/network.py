"""What a stage sees of a network. Its tensors are float32, whatever the file declares."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from ..gpu.arrays import Array, HostArray

Shape: TypeAlias = tuple[int, ...]

FitInput: TypeAlias = Callable[[Shape, dict[str, str]], Shape]
"""From the declared input shape (-1 on a dynamic axis) and the metadata to the shape to run with."""

Adapt: TypeAlias = Callable[[Any], None]
"""Changes an ONNX model in place, before anything else looks at it."""


class Tensor(NamedTuple):
    name: str
    shape: Shape
    dtype: DTypeLike


class Network:
    def __init__(self, runtime: str, tensors: Sequence[Tensor], metadata: dict[str, str]) -> None:
        """`tensors` is the input, then the outputs."""
        self.runtime = runtime
        self.tensors = tensors
        self.input_shape, *self.output_shapes = (tensor.shape for tensor in tensors)
        self.metadata = metadata


class HostNetwork(Network):
    def run(self, tensor: HostArray) -> list[HostArray]:
        raise NotImplementedError


Compare: TypeAlias = Callable[[HostNetwork, HostNetwork], str | None]
"""Runs a network and its reference on a sample. Says how their results differ, unless they agree."""


class DeviceNetwork(Network):
    """Reads `input` and writes `outputs`, device arrays that never move. It is a step of a `Program`."""

    capturable = False

    def __init__(self, runtime: str, tensors: Sequence[Tensor], metadata: dict[str, str]) -> None:
        import cupy

        super().__init__(runtime, tensors, metadata)
        self._bound: list[Array] = [cupy.zeros(tensor.shape, tensor.dtype) for tensor in tensors]
        self.input, *self.outputs = (array.astype(np.float32, copy=False) for array in self._bound)

    def enqueue(self) -> None:
        """Queue one inference on the current stream."""
        _convert(self.input, self._bound[0])
        self._execute()
        for bound, output in zip(self._bound[1:], self.outputs, strict=True):
            _convert(bound, output)

    def _execute(self) -> None:
        raise NotImplementedError


class FromHost(HostNetwork):
    """A device network, with the copies there and back."""

    def __init__(self, network: DeviceNetwork) -> None:
        super().__init__(network.runtime, network.tensors, network.metadata)
        self._network = network

    def run(self, tensor: HostArray) -> list[HostArray]:
        self._network.input.set(np.ascontiguousarray(tensor, np.float32))
        self._network.enqueue()
        return [output.get() for output in self._network.outputs]


def _convert(source: Array, target: Array) -> None:
    if source is not target:
        target[...] = source
