"""Finds the whole messages in a SQLite file that was cut, page by page.

SQLite itself goes by a tree whose inner pages may lie behind the cut. See sqlite.org/fileformat.html.
"""

import contextlib
import mmap
import struct
from collections.abc import Iterator
from pathlib import Path

from ...core.errors import FrameError

_TABLE_LEAF = 13
_INTEGER_SIZES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8, 8: 0, 9: 0}  # by serial type; 8 and 9 are 0 and 1

Span = tuple[int, int]


class Pages:
    def __init__(self, path: Path) -> None:
        with path.open("rb") as file:
            self._bytes = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        size, reserved, count = struct.unpack_from(">H2xB7xI", self._bytes, 16)
        self._size = 2**16 if size == 1 else size
        if self._size < 512:
            raise FrameError("its header is damaged")
        self._usable = self._size - reserved
        self.is_cut = len(self._bytes) < count * self._size or len(self._bytes) % self._size > 0
        self._cells: dict[int, tuple[int, int]] = {}  # by row: where its cell is, and where its data starts

    def find_messages(self) -> list[tuple[int, int, int]]:
        """The time, row and topic of each."""
        found = {}
        for page in range(self._size, len(self._bytes) - 8, self._size):
            kind, count = struct.unpack_from(">B2xH", self._bytes, page)
            for number in range(min(count, self._size // 8) if kind == _TABLE_LEAF else 0):
                with contextlib.suppress(LookupError, ValueError, struct.error):  # cut, or of another table
                    cell = page + struct.unpack_from(">H", self._bytes, page + 8 + 2 * number)[0]
                    row, spans = self._read_cell(cell)
                    topic, time, start = _read_message_row(self._bytes[slice(*spans[0])])
                    self._cells[row], found[row] = (cell, start), (time, row, topic)
        return list(found.values())

    def message(self, row: int) -> bytes:
        cell, start = self._cells[row]
        return b"".join(self._bytes[first:end] for first, end in self._read_cell(cell)[1])[start:]

    def _read_cell(self, at: int) -> tuple[int, list[Span]]:
        """Its row, and the stretches of the file that hold its record."""
        length, at = _varint(self._bytes, at)
        row, at = _varint(self._bytes, at)
        if length > len(self._bytes):
            raise ValueError
        spans = list(self._spans(at, length))
        if any(end > len(self._bytes) for _, end in spans):
            raise ValueError
        return row, spans

    def _spans(self, at: int, length: int) -> Iterator[Span]:
        local, room = length, self._usable - 4
        if length > self._usable - 35:
            least = (self._usable - 12) * 32 // 255 - 23
            local = least + (length - least) % room
            local = local if local <= self._usable - 35 else least
        yield at, at + local
        link = at + local
        for left in range(length - local, 0, -room):
            link = (struct.unpack_from(">I", self._bytes, link)[0] - 1) * self._size
            if link < 0:
                raise ValueError
            yield link + 4, link + 4 + min(left, room)


def _read_message_row(record: bytes) -> tuple[int, int, int]:
    """The topic, the time and where the data starts, if the record is (id, topic_id, timestamp, data)."""
    header_size, at = _varint(record, 0)
    kinds = []
    while at < header_size:
        kind, at = _varint(record, at)
        kinds.append(kind)
    identity, *integers, data = kinds
    if identity or len(integers) != 2 or data < 12 or data % 2:
        raise ValueError
    values = []
    for kind in integers:
        size = _INTEGER_SIZES[kind]
        values.append(int.from_bytes(record[at : at + size], "big", signed=True) if size else kind - 8)
        at += size
    return values[0], values[1], at


def _varint(data: bytes | mmap.mmap, at: int) -> tuple[int, int]:
    value = 0
    for end in range(at, at + 8):
        value = value << 7 | data[end] & 127
        if data[end] < 128:
            return value, end + 1
    return value << 8 | data[at + 8], at + 9
