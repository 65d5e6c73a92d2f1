"""Networks on TensorRT."""

import json
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import cupy

from ..core.errors import ModelError
from ..core.log import logger
from ..gpu.arrays import address, wait
from ..gpu.device import gpu_name
from .cache import Cache, cache_key
from .network import Compare, DeviceNetwork, FitInput, FromHost, Shape, Tensor
from .progress import wait_for
from .tensorrt_build import build_engine, create, failure, is_rtx, library, version

if TYPE_CHECKING:
    from .onnx_file import OnnxFile

T = TypeVar("T")

_RECIPE = "2"  # part of the cache key: raise it when half.py or build_engine changes the engines


class _Weights:
    """A loaded engine. Networks share it, each with a context of its own."""

    def __init__(self, plan: bytes) -> None:
        self._runtime = create(library().Runtime)
        self.engine: Any = self._runtime.deserialize_cuda_engine(plan) if plan else None
        if self.engine is None:
            raise failure(f"it is not a whole engine for {version()} on {gpu_name()}; give the ONNX file")


_loaded: weakref.WeakValueDictionary[tuple[str, int], _Weights] = weakref.WeakValueDictionary()


class TensorRtNetwork(DeviceNetwork):
    def __init__(self, plan: bytes, fit_input: FitInput, metadata: dict[str, str], cache: Cache) -> None:
        trt, key, gpu = library(), cache_key(plan, version(), gpu_name()), cupy.cuda.runtime.getDevice()
        weights = _loaded[key, gpu] = _loaded.get((key, gpu)) or _Weights(plan)
        self._engine = engine = weights.engine

        names = [engine.get_tensor_name(i) for i in range(engine.num_io_tensors)]
        inputs = [name for name in names if engine.get_tensor_mode(name) == trt.TensorIOMode.INPUT]
        if len(inputs) != 1:
            raise ModelError(f"expected one input, found {inputs}")
        shape = fit_input(tuple(engine.get_tensor_shape(inputs[0])), metadata)

        kernels_name = f"{key}.kernels"
        kernels = cache.read(kernels_name)
        self._context = _with_progress(lambda: self._create_context(kernels), "preparing the engine")
        self._weights = weights  # assigned after the context, so that it is released after it
        if not self._context.set_input_shape(inputs[0], shape):
            raise failure(f"the engine does not take the input shape {list(shape)}")
        tensors = [self._tensor(name) for name in sorted(names, key=lambda name: name not in inputs)]
        super().__init__(version(), tensors, metadata)
        for tensor, array in zip(tensors, self._bound, strict=True):
            self._context.set_tensor_address(tensor.name, address(array))

        wait()  # for the arrays to be cleared
        self.capturable = _with_progress(self._warm_up, "warming up the engine")
        if is_rtx() and kernels is None:
            cache.write(kernels_name, bytes(self._kernel_cache.serialize()))

    def _create_context(self, kernels: bytes | None) -> Any:
        if is_rtx():  # it compiles its kernels now, for seconds, unless it is handed the last run's
            self._config = self._engine.create_runtime_config()
            self._kernel_cache = self._config.create_runtime_cache()
            if kernels:
                self._kernel_cache.deserialize(kernels)
            self._config.set_runtime_cache(self._kernel_cache)
            context = self._engine.create_execution_context(self._config)
        else:
            context = self._engine.create_execution_context()
        if context is None:
            raise failure(f"{version()} cannot run it on {gpu_name()}")
        return context

    def _tensor(self, name: str) -> Tensor:
        shape = tuple(self._context.get_tensor_shape(name))
        if min(shape, default=0) < 0:
            raise ModelError(f"the size of output {name!r} depends on the data; export it without NMS")
        return Tensor(name, shape, library().nptype(self._engine.get_tensor_dtype(name)))

    def _warm_up(self) -> bool:
        """Run once, as capturing requires, and find out whether the engine can be captured."""
        with cupy.cuda.Stream(non_blocking=True) as stream:
            self.enqueue()
            stream.synchronize()
            try:
                stream.begin_capture()
                try:
                    self.enqueue()
                finally:
                    stream.end_capture()
            except (ModelError, cupy.cuda.runtime.CUDARuntimeError):
                logger.info(
                    "the engine waits for the host, as NMS layers do, so it runs without a CUDA graph"
                )
                return False
        return True

    def _execute(self) -> None:
        if not self._context.execute_async_v3(cupy.cuda.get_current_stream().ptr):
            raise failure("the engine failed to run")


def from_onnx(
    path: Path, file: "OnnxFile", precision: str, cache: Cache, compare: Compare
) -> tuple[TensorRtNetwork, str]:
    """And how it differs from ONNX Runtime, if it does. That is found out once for each engine."""

    def fit_input(_declared: Shape, _metadata: dict[str, str]) -> Shape:
        return file.input.shape

    name = cache_key(file.model.SerializeToString(), version(), gpu_name(), precision, _RECIPE)
    if stored := cache.read(f"{name}.cached"):
        difference, _, plan = stored.partition(b"\n")
        try:
            return TensorRtNetwork(plan, fit_input, file.metadata, cache), difference.decode()
        except ModelError as error:
            logger.warning("the cached engine is of no use and will be built again: %s", error)
    logger.info("building an %s engine from %s with %s; this is done once", precision, path, version())
    plan = _with_progress(lambda: build_engine(file.model, precision), "building the engine")
    network = TensorRtNetwork(plan, fit_input, file.metadata, cache)
    verdict = _check(network, file, compare)
    cache.write(f"{name}.cached", verdict.encode() + b"\n" + plan)
    return network, verdict


def _check(network: TensorRtNetwork, file: "OnnxFile", compare: Compare) -> str:
    try:
        from .onnx_runtime import OnnxCpuNetwork

        reference = OnnxCpuNetwork(file)
    except (ImportError, ModelError) as error:
        logger.warning("the engine cannot be checked: %s", error)
        return ""
    difference = _with_progress(lambda: compare(FromHost(network), reference), "checking the engine")
    if not difference:
        logger.info("the engine agrees with ONNX Runtime")
    return difference or ""


def from_engine(path: Path, fit_input: FitInput, cache: Cache) -> TensorRtNetwork:
    plan, metadata = path.read_bytes(), {}
    if plan[4:5] == b"{":  # Ultralytics puts a length and that much JSON in front
        end = 4 + int.from_bytes(plan[:4], "little")
        try:
            plan, metadata = plan[end:], {key: str(value) for key, value in json.loads(plan[4:end]).items()}
        except ValueError:
            raise ModelError("its metadata is cut short or damaged") from None
    return TensorRtNetwork(plan, fit_input, metadata, cache)


def _with_progress(work: Callable[[], T], doing: str) -> T:
    gpu = cupy.cuda.Device()

    def on_this_gpu() -> T:
        gpu.use()  # the current device is a property of the thread
        return work()

    return wait_for(on_this_gpu, doing)
