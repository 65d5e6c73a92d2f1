"""Pinned host memory, which kernels can write. It cannot be paged out, so only so much is handed out."""

import weakref
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

_BUDGET = 64 * 2**20
_LARGE_ONES = 4  # fit besides, so that a loop over 8K pictures stays within it

_bytes = SimpleNamespace(in_use=0, largest=0)


def allocate(shape: tuple[int, ...], dtype: np.dtype[Any], size: int) -> NDArray[Any]:
    """From CuPy's pool, which never gives memory back."""
    import cupy

    array: NDArray[Any] = np.ndarray(shape, dtype, cupy.cuda.alloc_pinned_memory(size))
    _count(size)
    weakref.finalize(array, _count, -size)  # views keep it alive
    return array


def is_scarce() -> bool:
    """Whether so much is kept that further results should move to ordinary memory."""
    return _bytes.in_use > _BUDGET + _LARGE_ONES * _bytes.largest


def unpinned(result: Any) -> Any:
    """A stage's result, with a copy in the place of each host array."""
    if isinstance(result, np.ndarray):
        return result.copy()
    if isinstance(result, tuple):  # or a NamedTuple
        return tuple.__new__(type(result), map(unpinned, result))
    members = getattr(result, "__dict__", {})
    members |= {
        name: unpinned(value) for name, value in members.items() if isinstance(value, np.ndarray | tuple)
    }
    return result


def _count(size: int) -> None:
    _bytes.in_use += size
    _bytes.largest = max(_bytes.largest, size)
