"""Picks the runtime for a model file."""

import importlib.util
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import ModelError
from ..core.log import logger
from ..core.settings import setting
from ..gpu.stage import StageSettings
from . import tensorrt_build
from .cache import Cache
from .network import Adapt, Compare, FitInput, Network

_ENGINE_SUFFIXES = (".engine", ".trt", ".plan")


@dataclass(frozen=True, kw_only=True)
class NetworkSettings(StageSettings):
    precision: str = setting(
        "fp16",
        "The precision of the engine that TensorRT builds. ONNX Runtime runs the file as it is.",
        choices=("fp16", "fp32"),
    )
    cache_dir: str = setting(
        "", "The folder for built engines; empty: gpu_perception in the user's cache folder."
    )


def missing_cuda_runtime() -> str | None:
    """Why no network can run on CUDA here, or None if one can."""
    if tensorrt_build.library():
        return None
    return None if _onnx_runtime_has_cuda() else "networks need TensorRT or ONNX Runtime for CUDA"


def _onnx_runtime_has_cuda() -> bool:
    if not importlib.util.find_spec("onnxruntime"):
        return False
    import onnxruntime

    return "CUDAExecutionProvider" in onnxruntime.get_available_providers()


def load_network(
    path: Path,
    device: str,
    settings: NetworkSettings,
    fit_input: FitInput,
    compare: Compare,
    adapt: Adapt | None = None,
) -> Network:
    """A `DeviceNetwork` for "cuda" and a `HostNetwork` for "cpu"."""
    with_tensorrt = device == "cuda" and tensorrt_build.library()
    is_engine = path.suffix.lower() in _ENGINE_SUFFIXES
    if is_engine and not with_tensorrt:
        raise ModelError(f"{path} is a TensorRT engine, which needs the GPU and TensorRT; give the ONNX file")
    try:
        if is_engine:
            from .tensorrt_network import from_engine

            return from_engine(path, fit_input, Cache(settings.cache_dir))
        from .onnx_file import read_onnx

        file = read_onnx(path, fit_input, adapt)
        if with_tensorrt:
            from .tensorrt_network import from_onnx

            # TensorRT has built wrong engines without an error, in either precision.
            for precision in dict.fromkeys([settings.precision, "fp32"]):
                network, difference = from_onnx(path, file, precision, Cache(settings.cache_dir), compare)
                if not difference:
                    return network
                problem = f"its {precision} engine differs from ONNX Runtime: {difference}"
                if precision == "fp32" and not _onnx_runtime_has_cuda():
                    raise ModelError(f"{problem}; try another TensorRT, onnxruntime-gpu, or the CPU")
                logger.warning(
                    "%s: %s; using %s", path, problem, "ONNX Runtime" if precision == "fp32" else "fp32"
                )
        from .onnx_runtime import OnnxCpuNetwork, OnnxCudaNetwork

        return OnnxCudaNetwork(file) if device == "cuda" else OnnxCpuNetwork(file)
    except ModuleNotFoundError as error:
        raise ModelError(f"running {path} needs {error.name}; pip install {error.name}") from None
    except (ModelError, OSError) as error:
        raise ModelError(f"cannot use the model {path}: {error}") from None
