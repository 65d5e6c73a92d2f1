"""CDR, the serialisation of ROS 2: numbers aligned to their size, strings and sequences behind a length."""

import functools
import struct
from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..core.errors import FrameError
from ..gpu.arrays import BYTE, Array, HostArray, download, empty, on_device

Bytes: TypeAlias = bytes | memoryview
"""A whole message."""

_NUMBERS = {order + code: struct.Struct(order + code) for order in "<>" for code in "?BiIfQ"}
_LENGTH = _NUMBERS["<I"]
_LONGEST_FRAME_ID = 1024
_WORD = bytes(4)
_PREAMBLE = 4  # bytes that name the encoding; alignment counts from behind them


class Header(NamedTuple):
    """std_msgs/Header. The frame id stays bytes, so that it passes through whatever it holds."""

    sec: int
    nanosec: int
    frame_id: bytes

    @classmethod
    def at(cls, nanoseconds: int, frame_id: str) -> "Header":
        return cls(*divmod(nanoseconds, 10**9), frame_id.encode())

    def in_frame(self, frame_id: str) -> "Header":
        """Unchanged if `frame_id` is empty."""
        return self._replace(frame_id=frame_id.encode()) if frame_id else self

    @property
    def frame_name(self) -> str:
        """As tf knows it."""
        return self.frame_id.decode(errors="replace").lstrip("/")

    @property
    def nanoseconds(self) -> int:
        return self.sec * 10**9 + self.nanosec

    @property
    def seconds(self) -> float:
        return self.sec + self.nanosec / 1e9


class Reader:
    def __init__(self, message: Bytes) -> None:
        if bytes(message[:2]) not in (b"\0\0", b"\0\1"):
            raise FrameError("the message is not in plain CDR")
        self._order = "<" if message[1] else ">"
        self.big_endian = not message[1]
        self._body, self._at = memoryview(message)[_PREAMBLE:], 0

    def number(self, code: str) -> Any:
        """One number, by its `struct` code."""
        form = _NUMBERS[self._order + code]
        self._at += -self._at % form.size
        return form.unpack(self.take(form.size))[0]

    def doubles(self, count: int) -> tuple[float, ...]:
        self._at += -self._at % 8 if count else 0
        return struct.unpack(f"{self._order}{count}d", self.take(8 * count))

    def floats(self) -> HostArray:
        """A float32 sequence, as a view."""
        return np.frombuffer(self.take(4 * self.number("I")), f"{self._order}f4")

    def blob(self) -> memoryview:
        """A uint8 sequence, as a view."""
        return self.take(self.number("I"))

    def text(self) -> str:
        return str(self.blob()[:-1], "utf-8", "backslashreplace")

    def header(self) -> Header:
        sec, nanosec, frame_id = self.number("i"), self.number("I"), self.blob()[:-1]
        if len(frame_id) > _LONGEST_FRAME_ID:  # each detection and marker repeats it
            raise FrameError(f"a frame id has at most {_LONGEST_FRAME_ID:,} bytes, not {len(frame_id):,}")
        return Header(sec, nanosec, bytes(frame_id))

    def take(self, size: int) -> memoryview:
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
        phase = self._size % 8  # struct aligns from the start of its format, so that is skipped first
        self._append(struct.pack(f"{phase}x{form}", *values)[phase:])

    def text(self, value: str | bytes) -> None:
        self._append(bytes(-self._size % 4) + _encode(value))

    def header(self, header: Header) -> None:
        self.put("iI", header.sec, header.nanosec)
        self.text(header.frame_id)

    def rows(self, common: bytes, fronts: list[bytes], doubles: HostArray, backs: list[bytes]) -> None:
        """Append a struct for each row of `doubles`: the `common` members, its front, that row, its back.

        All but the doubles come from `words`. Lists of bytes beat NumPy here, since a frame's megabytes
        have just pushed its code out of the processor's caches.
        """
        if not fronts:
            return
        self._append(bytes(-self._size % 4))
        doubles = np.ascontiguousarray(doubles, np.float64)
        middles = doubles.view(f"V{doubles[0].nbytes}").ravel().tolist()  # each row as bytes
        pieces, since_aligned = [], self._size
        for front, middle, back in zip(fronts, middles, backs, strict=True):
            pad = _WORD if (since_aligned + len(common) + len(front)) % 8 else b""
            pieces += [common, front, pad, middle, back]
            since_aligned = len(back)  # doubles end aligned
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
        # The payload is downloaded straight into its place.
        head = b"".join(self._parts[: self._on_device])
        payload = self._parts[self._on_device]
        tail = b"".join(self._parts[self._on_device + 1 :])
        message = empty((len(head) + len(payload) + len(tail),), BYTE, device=False)
        message.data[: len(head)] = head
        message.data[len(head) + len(payload) :] = tail
        download(payload, message[len(head) :])
        return message.data

    def _append(self, piece: Any) -> None:
        self._parts.append(piece)
        self._size += len(piece)


def words(*members: int | str | bytes | Header) -> bytes:
    """32-bit integers, strings and headers as whole 4-byte words. With its padding, a bool is an integer."""
    return b"".join(map(_as_member, members))


def strings(texts: Iterable[str]) -> list[bytes]:
    """Each as `words` would give it."""
    return list(map(_padded, texts))


def _as_member(member: int | str | bytes | Header) -> bytes:
    if isinstance(member, Header):
        return words(*member)
    return _padded(member) if isinstance(member, str | bytes) else _LENGTH.pack(member % 2**32)


def characters(text: str) -> bytes:
    return text.replace("\0", "").encode("utf-8", "replace")


def _encode(value: str | bytes) -> bytes:
    encoded = characters(value) if isinstance(value, str) else value
    return _LENGTH.pack(len(encoded) + 1) + encoded + b"\0"


@functools.lru_cache(maxsize=16384)
def _padded(value: str | bytes) -> bytes:
    encoded = _encode(value)
    return encoded + bytes(-len(encoded) % 4)
