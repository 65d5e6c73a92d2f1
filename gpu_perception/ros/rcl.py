"""Takes and publishes serialised messages through ROS's C library, in memory of our choice.

rclpy copies a raw message once more on its way in and on its way out, and CUDA copies whatever is not
pinned once more again. Those copies take longer than a stage does.
"""

import ctypes
from ctypes import CFUNCTYPE, POINTER, Structure, c_char_p, c_size_t, c_void_p
from typing import Any

import numpy as np
from rclpy.publisher import Publisher
from rclpy.subscription import Subscription

from ..gpu.arrays import BYTE, HostArray, address, empty
from ..wire import Bytes

_NOTHING_TO_TAKE = 401  # RCL_RET_SUBSCRIPTION_TAKE_FAILED

_Allocate = CFUNCTYPE(c_void_p, c_size_t, c_void_p)
_Deallocate = CFUNCTYPE(None, c_void_p, c_void_p)
_Reallocate = CFUNCTYPE(c_void_p, c_void_p, c_size_t, c_void_p)
_ZeroAllocate = CFUNCTYPE(c_void_p, c_size_t, c_size_t, c_void_p)


class _Allocator(Structure):
    """rcutils_allocator_t."""

    _fields_ = (
        ("allocate", _Allocate),
        ("deallocate", _Deallocate),
        ("reallocate", _Reallocate),
        ("zero_allocate", _ZeroAllocate),
        ("state", c_void_p),
    )


class _Message(Structure):
    """rcl_serialized_message_t."""

    _fields_ = (("buffer", c_char_p), ("length", c_size_t), ("capacity", c_size_t), ("allocator", _Allocator))


class _Error(Structure):
    """rcutils_error_string_t."""

    _fields_ = (("text", ctypes.c_char * 1024),)


_rcl = ctypes.CDLL("librcl.so")  # rclpy has loaded it
_rcl.rcl_take_serialized_message.argtypes = c_void_p, POINTER(_Message), c_void_p, c_void_p
_rcl.rcl_publish_serialized_message.argtypes = c_void_p, POINTER(_Message), c_void_p
_rcl.rcutils_get_error_string.restype = _Error


class Receiver:
    """Lends ROS an allocator that gives each message an array of its own."""

    def __init__(self, pinned: bool) -> None:
        self._pinned = pinned
        self._arrays: list[HostArray] = []
        # A message starts without a buffer, so there is never anything to carry over.
        self._allocator = _Allocator(
            _Allocate(lambda size, _: self._allocate(size)),
            _Deallocate(lambda *_: None),
            _Reallocate(lambda _old, size, _: self._allocate(size)),
            _ZeroAllocate(lambda *_: None),
        )

    def take(self, subscription: Subscription) -> Bytes | None:
        """The oldest message that waits, if any."""
        message = _Message(allocator=self._allocator)
        with subscription.handle:
            status = _rcl.rcl_take_serialized_message(subscription.handle.pointer, message, None, None)
        arrays, self._arrays = self._arrays, []
        if status == _NOTHING_TO_TAKE:
            return None
        _check(status)
        return arrays[-1].data[: message.length] if arrays else b""

    def _allocate(self, size: int) -> int:
        try:
            array = empty((size,), BYTE, device=False) if self._pinned else np.empty(size, BYTE)
        except RuntimeError:  # CUDA's, which the stage will meet and report; ROS would write to null
            array = np.empty(size, BYTE)
        self._arrays.append(array)
        return address(array)


def publish(publisher: Publisher, message: Bytes) -> None:
    start: Any = message if isinstance(message, bytes) else address(np.frombuffer(message, BYTE))
    with publisher.handle:
        serialised = _Message(start, len(message), len(message))
        _check(_rcl.rcl_publish_serialized_message(publisher.handle.pointer, serialised, None))


def _check(status: int) -> None:
    if status:
        why = _rcl.rcutils_get_error_string().text.decode(errors="replace")
        _rcl.rcutils_reset_error()
        raise RuntimeError(f"ROS cannot pass the message on: {why}")
