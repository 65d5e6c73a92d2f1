"""CDR, the serialisation of ROS 2: numbers aligned to their size, strings and sequences behind a length."""

import functools
import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..errors import FrameError
from ..gpu.arrays import HostArray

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
    def __init__(self, message: bytes) -> None:
        if message[:2] not in (b"\0\0", b"\0\1"):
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

    def put(self, form: str, *values: Any) -> None:
        """Append numbers by a `struct` format. Native alignment is CDR's on x86-64 and Arm64."""
        phase = self._size % 8
        self._append(struct.pack(f"{phase}x{form}", *values)[phase:])

    def text(self, value: str | bytes) -> None:
        self._append(bytes(-self._size % 4) + _encode(value))

    def header(self, header: Header) -> None:
        self.put("iI", header.sec, header.nanosec)
        self.text(header.frame_id)

    def rows(self, count: int, *columns: bytes | Sequence[str] | HostArray) -> None:
        """Append `count` structs at once. A column is one or more members of each struct:

        bytes from `words`, the same in all; a list of strings; or an array with a row for each, of
        4-byte or 8-byte numbers. The structs are laid out as a table of 4-byte words with room for the
        longest string and for a pad before 8-byte numbers; then the words that are not needed drop out.
        """
        if not count:
            return
        self._append(bytes(-self._size % 4))
        blocks = [_as_words(column, count) for column in columns]
        wide = [isinstance(column, np.ndarray) and column.itemsize == 8 for column in columns]
        width = sum(block.shape[1] for block in blocks) + sum(wide)
        table, needed = np.zeros((count, width), np.uint32), np.ones((count, width), bool)
        pads, at = [], 0
        for column, block, is_wide in zip(columns, blocks, wide, strict=True):
            pads += [at] * is_wide
            span = slice(at + is_wide, at := at + is_wide + block.shape[1])
            table[:, span] = block
            if not isinstance(column, bytes | np.ndarray):
                needed[:, span] = 4 * np.arange(block.shape[1]) < block[:, :1] + 4

        # 8-byte numbers end aligned, so a pad is needed after an odd number of words since the last ones.
        needed[:, pads] = False
        places = (np.arange(count)[:, None] * width + pads).ravel().astype(np.intp)
        odd = np.bitwise_xor.reduceat(needed.view(np.uint8).ravel(), np.concatenate([[0], places]))[:-1]
        odd[:1] ^= self._size % 8 == 4
        needed.ravel()[places] = odd
        self._append(table[needed].view(np.uint8).data)

    def blob(self, *pieces: Any) -> None:
        """A uint8 sequence from flat byte buffers. They are copied once, by `finish`."""
        self.put("I", sum(map(len, pieces)))
        for piece in pieces:
            self._append(piece)

    def finish(self) -> bytes:
        return b"".join([*self._parts, bytes(-self._size % 4)])

    def _append(self, piece: Any) -> None:
        self._parts.append(piece)
        self._size += len(piece)


@functools.lru_cache(maxsize=64)
def words(*members: int | str | bytes | Header) -> bytes:
    """32-bit integers, strings and headers, for `Writer.rows`. With its padding, a bool is an integer."""
    return b"".join(map(_as_member, members))


def _as_member(member: int | str | bytes | Header) -> bytes:
    if isinstance(member, Header):
        return words(*member)
    return _padded(member) if isinstance(member, str | bytes) else struct.pack("I", member % 2**32)


def _encode(value: str | bytes) -> bytes:
    encoded = value.replace("\0", "").encode(errors="replace") if isinstance(value, str) else value
    return struct.pack("I", len(encoded) + 1) + encoded + b"\0"


@functools.lru_cache(maxsize=4096)
def _padded(value: str | bytes) -> bytes:
    encoded = _encode(value)
    return encoded + bytes(-len(encoded) % 4)


def _as_words(column: bytes | Sequence[str] | HostArray, count: int) -> HostArray:
    if isinstance(column, bytes):
        return np.frombuffer(column, np.uint32)[None]
    array = (
        np.ascontiguousarray(column)
        if isinstance(column, np.ndarray)
        else np.array(list(map(_padded, column)))
    )
    return array.view(np.uint32).reshape(count, -1)
