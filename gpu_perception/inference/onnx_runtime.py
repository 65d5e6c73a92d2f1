"""Networks on ONNX Runtime."""

import weakref
from typing import Any

import numpy as np
import onnxruntime

from ..core.errors import ModelError
from ..gpu.arrays import HostArray, address, wait
from .cache import cache_key
from .network import DeviceNetwork, HostNetwork, Tensor
from .onnx_file import OnnxFile

_sessions: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()  # shared, for their weights


class OnnxCpuNetwork(HostNetwork):
    def __init__(self, file: OnnxFile) -> None:
        self._session, tensors = _open(file, "CPUExecutionProvider")
        super().__init__(f"ONNX Runtime {onnxruntime.__version__}", tensors, file.metadata)

    def run(self, tensor: HostArray) -> list[HostArray]:
        name, _, dtype = self.tensors[0]
        outputs = self._session.run(None, {name: tensor.astype(dtype, copy=False)})
        return [output.astype(np.float32, copy=False) for output in outputs]


class OnnxCudaNetwork(DeviceNetwork):
    """Tensors stay on the device, but the session has its own stream and cannot join a graph."""

    def __init__(self, file: OnnxFile) -> None:
        import cupy

        gpu = cupy.cuda.runtime.getDevice()
        if hasattr(onnxruntime, "preload_dlls"):  # finds CUDA and cuDNN from pip; since 1.21
            onnxruntime.preload_dlls()
        self._session, tensors = _open(file, ("CUDAExecutionProvider", {"device_id": gpu, "use_tf32": 0}))
        if "CUDAExecutionProvider" not in self._session.get_providers():
            raise ModelError("ONNX Runtime's CUDA provider does not load; install cuDNN, or TensorRT")
        super().__init__(f"ONNX Runtime {onnxruntime.__version__} for CUDA", tensors, file.metadata)

        self._binding = self._session.io_binding()
        for tensor, array in zip(tensors, self._bound, strict=True):
            bind = self._binding.bind_input if tensor is tensors[0] else self._binding.bind_output
            bind(tensor.name, "cuda", gpu, array.dtype.type, tensor.shape, address(array))

    def _execute(self) -> None:
        wait()
        self._session.run_with_iobinding(self._binding)
        self._binding.synchronize_outputs()


def _open(file: OnnxFile, provider: Any) -> tuple[Any, list[Tensor]]:
    """A warmed-up session, and its tensors as they really come out."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # errors arrive as exceptions
    options.add_session_config_entry(
        "session.intra_op.allow_spinning", "0"
    )  # leave idle cores to other nodes
    content = file.model.SerializeToString()
    key = cache_key(content, str(provider))
    try:
        session = _sessions.get(key) or onnxruntime.InferenceSession(content, options, providers=[provider])
        _sessions[key] = session
        outputs = session.run(None, {file.input.name: np.zeros(file.input.shape, file.input.dtype)})
    except Exception as error:  # its errors have no common base
        raise ModelError(f"ONNX Runtime refuses it: {' '.join(str(error).split())}") from None
    if not all(isinstance(output, np.ndarray) for output in outputs):
        raise ModelError("expected tensors as outputs, found a sequence or a map")
    named = zip(session.get_outputs(), outputs, strict=True)
    return session, [file.input, *(Tensor(value.name, output.shape, output.dtype) for value, output in named)]
