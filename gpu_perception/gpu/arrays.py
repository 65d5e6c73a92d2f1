"""Arrays on the host (NumPy) or on the device (CuPy). CuPy is imported only for the latter.

Copies run on CuPy's current stream. Those named start_… are only queued; the others have ended on return.
"""

import math
import sys
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..core.errors import FrameError
from . import pinned

Array: TypeAlias = Any
"""A NumPy or a CuPy array."""

HostArray: TypeAlias = NDArray[Any]

BYTE = np.dtype(np.uint8)
_DLPACK_ON_GPU = (2, 13)  # kDLCUDA, kDLCUDAManaged


def as_array(value: Any, what: str) -> Array:
    """View `value` as a NumPy array or, if it is on the GPU, as a CuPy array."""
    if isinstance(value, np.ndarray):
        return np.asarray(value)
    cupy = sys.modules.get("cupy")
    if not (cupy and isinstance(value, cupy.ndarray)):
        return _from_other_library(value, what)
    if value.device.id != (current := cupy.cuda.runtime.getDevice()):
        raise FrameError(f"{what} is on GPU {value.device.id}, but the work is done on GPU {current}")
    return value


def _from_other_library(value: Any, what: str) -> Array:
    try:
        if not (hasattr(value, "__dlpack_device__") and value.__dlpack_device__()[0] in _DLPACK_ON_GPU):
            return np.asarray(value)
        import cupy

        array = cupy.from_dlpack(value)
    except (ValueError, TypeError, RuntimeError, BufferError, ImportError) as error:
        raise FrameError(f"{what} cannot be read as an array: {error}") from None
    return as_array(array, what)


def as_bytes(data: Any) -> Array:
    """View a buffer or an array as a flat array of bytes."""
    if isinstance(data, bytes | bytearray):
        return np.frombuffer(data, BYTE)
    return bytes_of(as_array(data, "data"))


def bytes_of(array: Array) -> Array:
    """A flat view, or a copy if the array is not contiguous."""
    if not array.flags.c_contiguous:
        array = library(array).ascontiguousarray(array)
    if array.ndim == 1 and array.dtype == BYTE:
        return array
    return type(array)((array.nbytes,), BYTE, array if isinstance(array, np.ndarray) else array.data)


def on_device(array: Array) -> bool:
    return not isinstance(array, np.ndarray)


def library(array: Array) -> ModuleType:
    """NumPy or CuPy, whichever `array` belongs to."""
    if isinstance(array, np.ndarray):
        return np
    import cupy

    return cupy


def address(array: Array) -> int:
    return array.data.ptr if on_device(array) else array.ctypes.data


def empty(shape: tuple[int, ...], dtype: DTypeLike, device: bool) -> Array:
    """A new array that kernels can write: device memory, or else pinned host memory."""
    import cupy

    dtype = np.dtype(dtype)
    size = math.prod(shape) * dtype.itemsize
    return (
        cupy.ndarray(shape, dtype, allocate(size))
        if device
        else pinned.allocate(shape, dtype, _rounded(size))
    )


def allocate(size: int) -> Any:
    """So many bytes on the device, as CuPy's MemoryPointer."""
    import cupy

    return cupy.cuda.alloc(_rounded(size))


def _rounded(size: int) -> int:
    """To a power of two, or a pool would keep growing as sizes vary."""
    return 1 << (max(size, 512) - 1).bit_length()


def wait() -> None:
    """For all that is queued on the current stream."""
    import cupy

    cupy.cuda.get_current_stream().synchronize()


def to_device(array: Array) -> Array:
    if on_device(array):
        return array
    copy = start_upload(array)
    wait()
    return copy


def start_upload(array: Array) -> Array:
    """If `array` is pinned, it must live unchanged until the stream has been waited for."""
    if on_device(array):
        return array
    import cupy

    array = np.ascontiguousarray(array)
    copy = empty(array.shape, array.dtype, device=True)
    _queue_copy(copy, array, cupy.cuda.runtime.memcpyHostToDevice)
    return copy


def start_copy(target: int, source: HostArray) -> None:
    """As `start_upload`, from contiguous memory to an address on the device."""
    import cupy

    runtime, stream = cupy.cuda.runtime, cupy.cuda.get_current_stream()
    runtime.memcpyAsync(target, address(source), source.nbytes, runtime.memcpyHostToDevice, stream.ptr)


def start_striped_upload(data: HostArray, count: int, size: int, step: int, target_step: int) -> Array:
    """Upload `count` stripes of `size` bytes that lie `step` apart, and put them `target_step` apart."""
    import cupy

    copy, runtime = empty((count * target_step,), np.uint8, device=True), cupy.cuda.runtime
    stream = cupy.cuda.get_current_stream().ptr
    runtime.memcpy2DAsync(
        address(copy), target_step, address(data), step, size, count, runtime.memcpyHostToDevice, stream
    )
    return copy


def to_host(array: Array) -> HostArray:
    """`array` on the host, after all work queued on the current stream."""
    if not on_device(array):
        return array
    copy = empty(array.shape, array.dtype, device=False)
    download(array, copy)
    return copy.copy() if pinned.is_scarce() else copy


def start_download(array: Array) -> HostArray:
    """A host array that holds the contiguous `array` once the current stream has been waited for."""
    import cupy

    copy = empty(array.shape, array.dtype, device=False)
    _queue_copy(copy, array, cupy.cuda.runtime.memcpyDeviceToHost)
    return copy


def download(array: Array, target: HostArray) -> None:
    """Copy a device array to the start of `target`, and wait for it."""
    import cupy

    _queue_copy(target, cupy.ascontiguousarray(array), cupy.cuda.runtime.memcpyDeviceToHost)
    wait()


def _queue_copy(target: Array, source: Array, direction: int) -> None:
    import cupy

    if source.nbytes:
        stream = cupy.cuda.get_current_stream()
        cupy.cuda.runtime.memcpyAsync(address(target), address(source), source.nbytes, direction, stream.ptr)
