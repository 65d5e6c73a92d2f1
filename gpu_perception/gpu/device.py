"""Chooses between the GPU and the CPU."""

import contextlib
import ctypes
import functools
import importlib.util
import logging
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass

from ..core.errors import DeviceError
from ..core.log import logger
from . import remedies
from .arrays import wait

_DRIVER = "libcuda.so.1"
_NO_DEVICE = 100  # CUDA_ERROR_NO_DEVICE
_LEAST_STACK = 256  # bytes
_NO_CHANGE = contextlib.nullcontext()


@dataclass(frozen=True)
class Device:
    kind: str
    finding: str
    remedy: str = ""
    """The command that would get the work onto a GPU that is there."""

    @property
    def degraded(self) -> bool:
        return bool(self.remedy)

    @property
    def reason(self) -> str:
        return f"the GPU cannot be used: {self.finding}; {self.remedy}" if self.degraded else self.finding


def choose_device(wanted: str, missing: Callable[[], str | None] | None = None) -> Device:
    """Resolve the `device` setting. `missing` names what else the stage lacks to run on CUDA, if anything."""
    if wanted == "cpu":
        return Device("cpu", "device is cpu")
    device = probe()
    if device.kind == "cuda" and missing and (lack := missing()):
        device = Device("cpu", lack, remedies.tensorrt(cuda_version()[0]))
    if wanted == "cuda":
        if device.kind != "cuda":
            raise DeviceError(f"device is cuda, but {device.reason}")
    else:
        _announce_once(device)
    return device


def may_have_gpu() -> bool:
    """A quick guess, which does not start CUDA."""
    try:
        return bool(ctypes.CDLL(_DRIVER) and importlib.util.find_spec("cupy"))
    except OSError:
        return False


def gpu_name() -> str:
    """The current GPU's name and compute capability."""
    import cupy

    gpu = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.runtime.getDevice())
    return f"{gpu['name'].decode()} (sm_{gpu['major']}{gpu['minor']})"


def current_gpu(device: str) -> int | None:
    """None for the CPU."""
    if device == "cpu":
        return None
    import cupy

    return cupy.cuda.runtime.getDevice()


def on_gpu(number: int | None) -> AbstractContextManager[object]:
    """Makes that GPU the thread's current one for a while."""
    if number is None or _gpu_count() == 1:
        return _NO_CHANGE
    import cupy

    return cupy.cuda.Device(number)


@functools.cache
def _gpu_count() -> int:
    import cupy

    return cupy.cuda.runtime.getDeviceCount()


def new_stream(device: str, sleeps: bool = False) -> AbstractContextManager[object]:
    """Its work waits for no other stream's. Waiting for it keeps a core busy, unless it `sleeps`."""
    if device == "cpu":
        return _NO_CHANGE
    import cupy

    class SleepingStream(cupy.cuda.Stream):
        def synchronize(self) -> None:
            if not self.done:
                self.record(cupy.cuda.Event(block=True, disable_timing=True)).synchronize()

    return (SleepingStream if sleeps else cupy.cuda.Stream)(non_blocking=True)


@functools.cache
def shrink_stacks() -> None:
    """CUDA sets 1 kB aside for each thread that the GPU can hold. A kernel that needs more still gets it."""
    if probe().kind == "cuda":
        import cupy

        cupy.cuda.runtime.deviceSetLimit(cupy.cuda.runtime.cudaLimitStackSize, _LEAST_STACK)


def context_is_poisoned() -> bool:
    """Whether CUDA has met an error, such as an illegal address, that only a new process clears."""
    import cupy

    try:
        wait()  # not for the whole device, which would break another thread's graph capture
    except cupy.cuda.runtime.CUDARuntimeError:
        return True
    return False


@functools.cache
def _announce_once(device: Device) -> None:
    logger.log(
        logging.WARNING if device.degraded else logging.INFO, "running on %s: %s", device.kind, device.reason
    )


@functools.cache
def probe() -> Device:
    # The driver is asked first, so that "no GPU" and "a GPU but no CuPy" get different answers.
    try:
        status = ctypes.CDLL(_DRIVER).cuInit(0)
    except OSError:
        return Device("cpu", "no NVIDIA driver is installed")
    if status == _NO_DEVICE:
        return Device("cpu", "no NVIDIA GPU is visible")
    if status:
        return Device("cpu", f"the driver does not start (CUDA error {status})", remedies.DRIVER)
    try:
        import cupy
    except ImportError as error:
        problem = "is not installed" if error.name == "cupy" else f"does not import ({_one_line(error)})"
        return Device("cpu", f"CuPy {problem}", remedies.cupy(cuda_version()[0]))
    try:
        cupy.zeros(1).any().item()  # needs the compiler, its headers and the device
    except Exception as error:
        return Device(
            "cpu", f"CuPy cannot run a kernel ({_one_line(error)})", remedies.toolkit(*cuda_version())
        )
    return Device("cuda", f"found {gpu_name()}")


def cuda_version() -> tuple[int, int]:
    """The newest that the driver supports."""
    version = ctypes.c_int()
    ctypes.CDLL(_DRIVER).cuDriverGetVersion(ctypes.byref(version))
    return version.value // 1000, version.value % 1000 // 10


def _one_line(error: Exception) -> str:
    return " ".join(str(error).replace("=", "").split())[:300]
