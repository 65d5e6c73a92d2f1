"""Arrays on the host (NumPy) or on the device (CuPy). CuPy is imported only for the latter."""

import math
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..errors import FrameError

Array: TypeAlias = Any
"""A NumPy or a CuPy array."""

HostArray: TypeAlias = NDArray[Any]

_DLPACK_ON_GPU = (2, 13)  # kDLCUDA, kDLCUDAManaged


def as_array(value: Any, what: str) -> Array:
    """View `value` as a NumPy array or, if it is on the GPU, as a CuPy array."""
    if isinstance(value, np.ndarray):
        return np.asarray(value)
    try:
        if not (hasattr(value, "__dlpack_device__") and value.__dlpack_device__()[0] in _DLPACK_ON_GPU):
            return np.asarray(value)
        import cupy

        array = value if isinstance(value, cupy.ndarray) else cupy.from_dlpack(value)
    except (ValueError, TypeError, RuntimeError, BufferError, ImportError) as error:
        raise FrameError(f"{what} cannot be read as an array: {error}") from None
    if array.device.id != cupy.cuda.runtime.getDevice():
        raise FrameError(f"{what} must be on the current GPU, not on GPU {array.device.id}")
    return array


def as_bytes(data: Any) -> Array:
    """View a buffer or an array as a flat array of bytes, copying only if it is not contiguous."""
    if isinstance(data, bytes | bytearray):
        return np.frombuffer(data, np.uint8)
    array = as_array(data, "data")
    if not array.flags.c_contiguous:
        array = library(array).ascontiguousarray(array)
    if array.ndim == 1 and array.dtype == np.uint8:
        return array
    return library(array).ndarray((array.nbytes,), np.uint8, array.data if on_device(array) else array)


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

    size = max(math.prod(shape) * np.dtype(dtype).itemsize, 1)
    if device:  # in powers of two, or the pool would keep growing as sizes vary
        return cupy.ndarray(shape, dtype, cupy.cuda.alloc(1 << (size - 1).bit_length()))
    return np.ndarray(shape, dtype, cupy.cuda.alloc_pinned_memory(size))


def to_device(array: Array) -> Array:
    """`array` on the device. The upload is queued on the current stream."""
    if on_device(array):
        return array
    import cupy

    array = np.ascontiguousarray(array)
    copy = empty(array.shape, array.dtype, device=True)
    _queue_copy(copy, array, cupy.cuda.runtime.memcpyHostToDevice)
    return copy


def stripes_to_device(data: HostArray, count: int, size: int, step: int, target_step: int) -> Array:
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
    return all_to_host([array])[0] if on_device(array) else array


def all_to_host(arrays: list[Array]) -> list[HostArray]:
    """As `to_host`, with one wait for all. The arrays are all in one place."""
    if not on_device(arrays[0]):
        return arrays
    import cupy

    copies = [empty(array.shape, array.dtype, device=False) for array in arrays]
    for copy, array in zip(copies, arrays, strict=True):
        _queue_copy(copy, cupy.ascontiguousarray(array), cupy.cuda.runtime.memcpyDeviceToHost)
    cupy.cuda.get_current_stream().synchronize()
    return copies


def _queue_copy(target: Array, source: Array, direction: int) -> None:
    import cupy

    if source.nbytes:
        stream = cupy.cuda.get_current_stream()
        cupy.cuda.runtime.memcpyAsync(address(target), address(source), source.nbytes, direction, stream.ptr)
