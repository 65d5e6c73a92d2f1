"""CDR, the serialisation of ROS 2: numbers aligned to their size, strings and sequences behind a length."""

import functools
import operator
import struct
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from ..errors import FrameError
from ..gpu.arrays import BYTE, Array, HostArray, download, empty, on_device

Bytes: TypeAlias = bytes | memoryview
"""A whole message."""

Column: TypeAlias = bytes | list[bytes]
"""Members in whole 4-byte words: the same for all rows, or each row's own."""

_PADS = {0: b"", 4: bytes(4)}
_PREAMBLE = 4  # bytes that name the encoding; alignment counts from behind them


class Header(NamedTuple):
    """std_msgs/Header. The frame id stays bytes, so that it passes through whatever it holds."""

    sec: int
    nanosec: int
    frame_id: bytes

    @classmethod
    def at(cls, nanoseconds: int, frame_id: str) -> "Header":
        return cls(*divmod(nanoseconds, 10**9), frame_id.encode())

    @property
    def seconds(self) -> float:
        return self.sec + self.nanosec / 1e9


class Reader:
    def __init__(self, message: Bytes) -> None:
        if bytes(message[:2]) not in (b"\0\0", b"\0\1"):
            raise FrameError("the message is not in plain CDR")
        self._order = "<" if message[1] else ">"
        self._body, self._at = memoryview(message)[_PREAMBLE:], 0

    def number(self, code: str) -> Any:
        """One number, by its `struct` code."""
        size = struct.calcsize(code)
        self._at += -self._at % size
        return struct.unpack(self._order + code, self._take(size))[0]

    def blob(self) -> memoryview:
        """A uint8 sequence, as a view."""
        return self._take(self.number("I"))

    def text(self) -> str:
        return str(self.blob()[:-1], "utf-8", "backslashreplace")

    def header(self) -> Header:
        return Header(self.number("i"), self.number("I"), bytes(self.blob()[:-1]))

    def _take(self, size: int) -> memoryview:
        self._at += size
        if self._at > len(self._body):
            raise FrameError("the message is cut short")
        return self._body[self._at - size : self._at]


class Writer:
    def __init__(self) -> None:
        self._parts: list[Any] = [b"\0\1\0\0"]
        self._size = 0
        self._on_device: int | None = None  # which part

    def put(self, form: str, *values: Any) -> None:
        """Append numbers by a `struct` format. Native alignment is CDR's on x86-64 and Arm64."""
        phase = self._size % 8
        self._append(struct.pack(f"{phase}x{form}", *values)[phase:])

    def text(self, value: str | bytes) -> None:
        self._append(bytes(-self._size % 4) + _encode(value))

    def header(self, header: Header) -> None:
        self.put("iI", header.sec, header.nanosec)
        self.text(header.frame_id)

    def rows(self, before: Sequence[Column], doubles: HostArray, after: Sequence[Column]) -> None:
        """Append a struct for each row of `doubles`, with the members of the columns around those."""
        count, end = len(doubles), len(before) + 2 + len(after)
        if not count:
            return
        self._append(bytes(-self._size % 4))
        # Doubles end aligned, so the next ones need a pad behind an odd number of words.
        gaps = map(operator.add, [self._size, *_lengths(after, count)], _lengths(before, count))
        pads = [_PADS[gap & 4] for gap in gaps]
        pieces: list[Any] = [b""] * (count * end)
        for i, column in enumerate((*before, pads, cells(doubles, np.float64), *after)):
            pieces[i::end] = [column] * count if isinstance(column, bytes) else column
        self._append(b"".join(pieces))

    def blob(self, data: Array, padding: int) -> None:
        """A uint8 sequence from flat bytes, which `finish` copies once. One may be on the device."""
        self.put("I", len(data) + padding)
        if on_device(data):
            self._on_device = len(self._parts)
        self._append(data if on_device(data) else data.data)
        self._append(bytes(padding))

    def finish(self) -> Bytes:
        self._append(bytes(-self._size % 4))
        if self._on_device is None:
            return b"".join(self._parts)
        head, tail = b"".join(self._parts[: self._on_device]), b"".join(self._parts[self._on_device + 1 :])
        message = empty((_PREAMBLE + self._size,), BYTE, device=False)
        message.data[: len(head)], message.data[len(message) - len(tail) :] = head, tail
        download(self._parts[self._on_device], message[len(head) :])
        return message.data

    def _append(self, piece: Any) -> None:
        self._parts.append(piece)
        self._size += len(piece)


@functools.lru_cache(maxsize=64)
def words(*members: int | str | bytes | Header) -> bytes:
    """32-bit integers, strings and headers that all rows share. With its padding, a bool is an integer."""
    return b"".join(map(_as_member, members))


def cells(array: HostArray, dtype: DTypeLike) -> list[bytes]:
    """The column that holds these rows."""
    array = np.ascontiguousarray(array, dtype)
    return array.view(f"V{array[:1].nbytes}").ravel().tolist() if len(array) else []


def strings(texts: Iterable[str]) -> list[bytes]:
    return list(map(_padded, texts))


def _as_member(member: int | str | bytes | Header) -> bytes:
    if isinstance(member, Header):
        return words(*member)
    return _padded(member) if isinstance(member, str | bytes) else struct.pack("I", member % 2**32)


def _encode(value: str | bytes) -> bytes:
    encoded = value.replace("\0", "").encode(errors="replace") if isinstance(value, str) else value
    return struct.pack("I", len(encoded) + 1) + encoded + b"\0"


@functools.lru_cache(maxsize=16384)
def _padded(value: str | bytes) -> bytes:
    encoded = _encode(value)
    return encoded + bytes(-len(encoded) % 4)


def _lengths(columns: Sequence[Column], count: int) -> Iterable[int]:
    """Of each row."""
    lengths: Iterable[int] = [sum(len(column) for column in columns if isinstance(column, bytes))] * count
    for column in columns:
        if not isinstance(column, bytes):
            lengths = map(operator.add, lengths, map(len, column))
    return lengths
