"""Sets the process's memory up for a stream of large frames."""

import ctypes
import gc

_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD = -1, -2, -3  # of mallopt


def tune_memory() -> None:
    """Call it once start-up is over."""
    # glibc would hand each frame's megabytes back to the kernel, and fault them in again for the next.
    for option, megabytes in (_TRIM_THRESHOLD, 256), (_TOP_PAD, 16), (_MMAP_THRESHOLD, 32):
        ctypes.CDLL(None).mallopt(option, megabytes * 2**20)
    gc.freeze()  # a full collection over all that start-up made would take many frames' time
