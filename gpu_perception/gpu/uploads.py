"""Uploads several large arrays at once.

CUDA copies pageable memory through pinned memory on one core, at a fraction of what the bus can take.
For megabytes it pays to do that ourselves, on several.
"""

import functools
import os
from concurrent.futures import ThreadPoolExecutor

import cupy
import numpy as np

from .arrays import BYTE, Array, address, empty, on_device, start_copy, start_upload

_PIECE = 2**21  # bytes; for less, waking a thread takes as long as the copy
_MOST_THREADS = 6


class Upload:
    """Of flat bytes, which must not change, and this object must last, until the stream is waited for."""

    def __init__(self, data: Array, is_alone: bool) -> None:
        self._data, self._pieces = data, []
        if on_device(data) or data.size < (2 * _PIECE if is_alone else _PIECE // 2) or _is_pinned(data):
            self.resident = start_upload(data)
            return
        self.resident, self._staged = (
            empty(data.shape, BYTE, device=True),
            empty(data.shape, BYTE, device=False),
        )
        step = -(-data.size // -(-data.size // _PIECE))
        for start in range(0, data.size, step):
            staged = self._staged[start : start + step]
            self._pieces.append(
                (start, staged, _threads().submit(np.copyto, staged, data[start : start + step]))
            )

    def queue(self) -> None:
        """Before the first kernel that reads `resident`."""
        for start, staged, copying in self._pieces:
            copying.result()
            start_copy(address(self.resident) + start, staged)


def _is_pinned(data: Array) -> bool:
    return bool(cupy.cuda.runtime.pointerGetAttributes(address(data)).type)


@functools.cache
def _threads() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), _MOST_THREADS), "upload")
