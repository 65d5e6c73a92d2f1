"""Builds engines with TensorRT 10 or later, or with TensorRT for RTX, through the calls that they share."""

import functools
import importlib
from collections import deque
from typing import TYPE_CHECKING, Any

from ..core.errors import ModelError

if TYPE_CHECKING:
    import onnx
from ..core.log import logger

_errors: deque[str] = deque(maxlen=2)


@functools.cache
def library() -> Any:
    """The `tensorrt` module, else `tensorrt_rtx`, else None."""
    for name in "tensorrt", "tensorrt_rtx":
        try:
            trt = importlib.import_module(name)
        except ImportError as error:
            if error.name != name:
                logger.warning("%s is installed but does not import: %s", name, error)
            continue
        if name == "tensorrt_rtx" or int(trt.__version__.split(".")[0]) >= 10:
            return trt
        logger.warning("TensorRT %s is too old; 10 or later is needed", trt.__version__)
    return None


def is_rtx() -> bool:
    return library().__name__ == "tensorrt_rtx"


def version() -> str:
    name = "TensorRT for RTX" if is_rtx() else "TensorRT"
    return f"{name} {library().__version__}"


@functools.cache
def tensorrt_logger() -> Any:
    """Keeps TensorRT's errors for `failure`, which gives the user one message in place of several."""
    trt = library()

    class Logger(trt.ILogger):  # type: ignore[name-defined]
        def log(self, severity: Any, message: str) -> None:
            if severity in (trt.ILogger.INTERNAL_ERROR, trt.ILogger.ERROR):
                _errors.append(" ".join(message.split()))
            logger.debug(message)

    return Logger()


def failure(what: str) -> ModelError:
    """An error that carries TensorRT's latest complaints."""
    details = "; ".join(_errors)
    _errors.clear()
    return ModelError(f"{what} ({details})" if details else what)


def create(kind: Any) -> Any:
    """A Builder or a Runtime."""
    try:
        return kind(tensorrt_logger())
    except TypeError:  # how the bindings say that TensorRT gave them nothing
        raise failure(
            f"{version()} cannot start CUDA, as happens when it is built for a later CUDA than the driver's. "
            "A bare 'pip install tensorrt' brings CUDA 13; for CUDA 12, replace it by tensorrt-cu12"
        ) from None


def build_engine(model: "onnx.ModelProto", precision: str, for_this_gpu: bool = True) -> bytes:
    """A serialised engine. Only TensorRT for RTX can build one that is not for this GPU, or without a GPU."""
    from .half import to_half

    if is_rtx() and any(node.op_type == "NonMaxSuppression" for node in model.graph.node):
        raise ModelError(
            f"it has its own NMS, which {version()} cannot run; "
            "export it without, install tensorrt-cu12 or tensorrt-cu13, or use the CPU"
        )
    trt = library()
    builder = create(trt.Builder)
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, tensorrt_logger())
    if not parser.parse((to_half(model) if precision == "fp16" else model).SerializeToString()):
        _errors.clear()
        raise failure(f"{version()} cannot parse it: {' '.join(str(parser.get_error(0)).split())}")

    config = builder.create_builder_config()
    if precision == "fp32":
        config.clear_flag(trt.BuilderFlag.TF32)  # it has only FP16's digits
    if is_rtx() and for_this_gpu:
        config.num_compute_capabilities = 1
        config.set_compute_capability(trt.ComputeCapability.CURRENT, 0)
    engine = builder.build_serialized_network(network, config)
    if engine is None:
        raise failure(f"{version()} cannot build an engine from it")
    return bytes(engine)
