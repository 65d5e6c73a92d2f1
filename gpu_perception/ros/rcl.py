"""Takes and publishes serialised messages through ROS's C library, in memory of our choice.

rclpy copies a raw message once more on its way in and on its way out, and CUDA copies whatever is not
pinned once more again. Those copies take longer than a stage does.
"""

import contextlib
import ctypes
from ctypes import CFUNCTYPE, POINTER, Structure, c_size_t, c_void_p

import numpy as np
from rclpy.publisher import Publisher
from rclpy.subscription import Subscription

from ..gpu import pinned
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

    _fields_ = (("buffer", c_void_p), ("length", c_size_t), ("capacity", c_size_t), ("allocator", _Allocator))


class _Error(Structure):
    """rcutils_error_string_t."""

    _fields_ = (("text", ctypes.c_char * 1024),)


_rcl = ctypes.CDLL("librcl.so")  # rclpy has loaded it
_rcl.rcl_take_serialized_message.argtypes = c_void_p, POINTER(_Message), c_void_p, c_void_p
_rcl.rcl_publish_serialized_message.argtypes = c_void_p, POINTER(_Message), c_void_p
_rcl.rcutils_get_error_string.restype = _Error


class Receiver:
    """Lends ROS an allocator that gives each message an array of its own."""

    def __init__(self) -> None:
        self._pinned, self._out_of_memory = False, False
        self._arrays: dict[int, HostArray] = {}  # by address
        self._allocator = _Allocator(
            _Allocate(lambda size, _: self._reallocate(None, size)),
            _Deallocate(lambda old, _: self._free(old)),
            _Reallocate(lambda old, size, _: self._reallocate(old, size)),
            _ZeroAllocate(lambda *_: None),  # no middleware asks for that
        )

    def take(self, subscription: Subscription, pin: bool) -> Bytes | None:
        """The oldest message that waits, if any."""
        message, self._pinned, self._out_of_memory = _Message(allocator=self._allocator), pin, False
        with subscription.handle:
            status = _rcl.rcl_take_serialized_message(subscription.handle.pointer, message, None, None)
        arrays, self._arrays = self._arrays, {}
        if self._out_of_memory:
            _rcl.rcutils_reset_error()
            raise MemoryError("there is no room for the message")
        if status == _NOTHING_TO_TAKE:
            return None
        _check(status)
        return arrays[message.buffer].data[: message.length] if message.buffer else b""

    def _reallocate(self, old_address: int | None, size: int) -> int | None:
        try:
            array = self._new_array(size)
        except MemoryError:  # ctypes cannot pass it through ROS, which would get a stray address
            self._out_of_memory = True
            return None
        if old_address:
            old = self._arrays.pop(old_address)[:size]
            array[: len(old)] = old
        self._arrays[start := address(array)] = array
        return start

    def _free(self, old_address: int) -> None:
        self._arrays.pop(old_address, None)

    def _new_array(self, size: int) -> HostArray:
        if self._pinned and not pinned.is_scarce():
            with contextlib.suppress(RuntimeError):  # CUDA's, which the stage will meet and report
                return empty((size,), BYTE, device=False)
        return np.empty(size, BYTE)


def publish(publisher: Publisher, message: Bytes) -> None:
    with publisher.handle:
        serialised = _Message(address(np.frombuffer(message, BYTE)), len(message), len(message))
        _check(_rcl.rcl_publish_serialized_message(publisher.handle.pointer, serialised, None))


def _check(status: int) -> None:
    if status:
        why = _rcl.rcutils_get_error_string().text.decode(errors="replace")
        _rcl.rcutils_reset_error()
        raise RuntimeError(f"ROS cannot pass the message on: {why}")
