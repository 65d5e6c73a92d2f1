"""Chooses between the GPU and the CPU."""

import ctypes
import functools
import logging
from collections.abc import Callable
from dataclasses import dataclass

from ..errors import DeviceError
from ..log import logger

_NO_DEVICE = 100  # CUDA_ERROR_NO_DEVICE


@dataclass(frozen=True)
class Device:
    kind: str
    reason: str
    degraded: bool = False
    """A GPU is there, but the work runs on the CPU."""


def choose_device(wanted: str, missing: Callable[[], str | None] | None = None) -> Device:
    """Resolve the `device` setting. `missing` names what else the stage lacks to run on CUDA, if anything."""
    if wanted == "cpu":
        return Device("cpu", "device is cpu")
    device = _probe()
    if device.kind == "cuda" and missing and (lack := missing()):
        device = _unusable(lack)
    if wanted == "cuda":
        if device.kind != "cuda":
            raise DeviceError(f"device is cuda, but {device.reason}")
    else:
        _announce_once(device)
    return device


def gpu_name() -> str:
    """The current GPU's name and compute capability."""
    import cupy

    gpu = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.runtime.getDevice())
    return f"{gpu['name'].decode()} (sm_{gpu['major']}{gpu['minor']})"


def context_is_poisoned() -> bool:
    """Whether CUDA has met an error, such as an illegal address, that only a new process clears."""
    import cupy

    try:
        cupy.cuda.runtime.deviceSynchronize()
    except cupy.cuda.runtime.CUDARuntimeError:
        return True
    return False


@functools.cache
def _announce_once(device: Device) -> None:
    logger.log(
        logging.WARNING if device.degraded else logging.INFO, "running on %s: %s", device.kind, device.reason
    )


def _unusable(why: str) -> Device:
    return Device("cpu", f"the GPU cannot be used: {why}", degraded=True)


@functools.cache
def _probe() -> Device:
    # The driver is asked first, so that "no GPU" and "a GPU but no CuPy" get different answers.
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return Device("cpu", "no NVIDIA driver is installed")
    if status := driver.cuInit(0):
        if status == _NO_DEVICE:
            return Device("cpu", "no NVIDIA GPU is visible")
        return _unusable(f"the driver does not start (CUDA error {status}); see nvidia-smi")
    version = ctypes.c_int()
    driver.cuDriverGetVersion(ctypes.byref(version))
    try:
        import cupy
    except ImportError as error:
        problem = "is not installed" if error.name == "cupy" else f"does not import ({_one_line(error)})"
        return _unusable(f"CuPy {problem}; pip install cupy-cuda{version.value // 1000}x")
    try:
        cupy.zeros(1).any().item()  # needs the compiler, its headers and the device
    except Exception as error:
        return _unusable(f"CuPy cannot run a kernel ({_one_line(error)})")
    return Device("cuda", f"found {gpu_name()}")


def _one_line(error: Exception) -> str:
    return " ".join(str(error).replace("=", "").split())[:300]
