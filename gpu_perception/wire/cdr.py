"""CDR, the serialisation of ROS 2: numbers aligned to their size, strings and sequences behind a length."""

import functools
import re
import struct
from typing import Any, NamedTuple

from ..errors import FrameError

HEADER = "iI$"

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

    @property
    def values(self) -> tuple[int, int, bytes]:
        """For the form HEADER."""
        return self.sec, self.nanosec, text(self.frame_id)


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
        """Append `values` by a `struct` format, in which $ stands for what `text` returned."""
        phase = self._size % 8
        lengths = [len(values[place]) for place in _text_places(form)]
        packed = _packer(form, phase, *lengths).pack(*values)[phase:]
        self._parts.append(packed)
        self._size += len(packed)

    def header(self, header: Header) -> None:
        self.put(HEADER, *header.values)

    def blob(self, *pieces: Any) -> None:
        """A uint8 sequence from flat byte buffers. They are copied once, by `finish`."""
        size = sum(map(len, pieces))
        self.put("I", size)
        self._parts += pieces
        self._size += size

    def finish(self) -> bytes:
        return b"".join([*self._parts, bytes(-self._size % 4)])


@functools.lru_cache(maxsize=4096)
def text(value: str | bytes) -> bytes:
    """A string as it travels: its length, UTF-8, and a terminator."""
    encoded = value.replace("\0", "").encode(errors="replace") if isinstance(value, str) else value
    return struct.pack("I", len(encoded) + 1) + encoded + b"\0"


@functools.lru_cache(maxsize=256)
def _text_places(form: str) -> list[int]:
    """Which of the values that `form` takes are strings."""
    codes = "".join(
        code * int(count or 1) for count, code in re.findall(r"(\d*)([^\d\s])", form) if code != "x"
    )
    return [place for place, code in enumerate(codes) if code == "$"]


@functools.lru_cache(maxsize=1024)
def _packer(form: str, phase: int, *lengths: int) -> struct.Struct:
    # Native alignment is CDR's on x86-64 and Arm64, once `phase` pad bytes stand for what came before.
    return struct.Struct(f"{phase}x" + form.replace("$", "0I{}s").format(*lengths))
