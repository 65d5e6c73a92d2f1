"""Reads an MCAP file by its records, so that it needs neither summary nor indexes nor an end."""

import heapq
import struct
import zlib
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from ...core.errors import FrameError
from ..recording import Message
from ..unpacking import check_unpacked_size, unpack
from .storage import Topic

MAGIC = b"\x89MCAP0\r\n"

_FOOTER, _SCHEMA, _CHANNEL, _MESSAGE, _CHUNK, _MESSAGE_INDEX = range(2, 8)
_RECORD = struct.Struct("<BQ")  # opcode, length
_MESSAGE_HEAD = struct.Struct("<H4xQ8x")  # channel, log time
_CHUNK_HEAD = struct.Struct("<Q8xQI")  # first time, unpacked size, CRC
_INDEX_HEAD = struct.Struct("<HI")  # channel, bytes of 16-byte entries
_MOST_HELD = 2**28  # bytes of messages that wait for their turn


@dataclass
class _Block:
    """A chunk, or a message outside any."""

    start_time: int
    offset: int
    length: int
    opcode: int
    counts: Counter[int] = field(default_factory=Counter)
    """Of each channel's messages; empty until that is known."""


class McapFile:
    def __init__(self, path: Path) -> None:
        self._path, self._size = path, path.stat().st_size
        self.faults: list[str] = []
        self._schemas: dict[int, str] = {}
        self._channels: dict[int, tuple[str, int, str]] = {}  # topic, schema, encoding
        self._blocks: list[_Block] = []
        counts: Counter[int] = Counter()
        with path.open("rb") as file:
            self._scan(file)
            for block in self._blocks:
                if not block.counts or not all(map(self._is_defined, block.counts)):
                    block.counts = Counter(channel for channel, _, _ in self._messages(file, block))
                counts.update(block.counts)
        if not all(map(self._is_defined, counts)):
            self._note("some messages have no topic")
        self.topics = [
            Topic(name, self._schemas.get(schema, ""), encoding, counts[channel])
            for channel, (name, schema, encoding) in self._channels.items()
        ]

    def read(self, topics: Collection[str]) -> Iterator[Message]:
        names = {channel: name for channel, (name, _, _) in self._channels.items() if name in topics}
        blocks = [block for block in self._blocks if not names.keys().isdisjoint(block.counts)]
        waiting: list[tuple[int, int, int, Message]] = []  # chunks may overlap in time
        held = 0
        with self._path.open("rb") as file:
            for block in sorted(blocks, key=lambda block: block.start_time):
                while waiting and (waiting[0][0] <= block.start_time or held > _MOST_HELD):
                    held -= len(waiting[0][-1].data)
                    yield heapq.heappop(waiting)[-1]
                for place, (channel, time, data) in enumerate(self._messages(file, block)):
                    if channel in names:
                        heapq.heappush(
                            waiting, (time, block.offset, place, Message(names[channel], time, data))
                        )
                        held += len(data)
        while waiting:
            yield heapq.heappop(waiting)[-1]

    def _scan(self, file: IO[bytes]) -> None:
        """Lists the blocks without unpacking any. The indexes behind a chunk tell what it holds."""

        def head_at(offset: int) -> bytes:
            file.seek(offset)
            return file.read(_RECORD.size)  # which leaves the file at the record's content

        indexed: Counter[int] = Counter()
        try:
            for opcode, offset, length in _records(head_at, len(MAGIC), self._size):
                is_cut = offset + length > self._size
                if opcode == _MESSAGE_INDEX:
                    channel, size = _INDEX_HEAD.unpack(file.read(_INDEX_HEAD.size))
                    indexed[channel] += size // 16
                    continue
                if indexed and self._blocks:  # only now is the last of them known to be there
                    self._blocks[-1].counts, indexed = +indexed, Counter()
                if opcode == _FOOTER:
                    return
                if opcode == _CHUNK:
                    start_time, _, _ = _CHUNK_HEAD.unpack(file.read(_CHUNK_HEAD.size))
                    self._blocks.append(_Block(start_time, offset, length, opcode))
                elif opcode == _MESSAGE and not is_cut:
                    channel, time = _MESSAGE_HEAD.unpack(file.read(_MESSAGE_HEAD.size))
                    self._blocks.append(_Block(time, offset, length, opcode, Counter([channel])))
                elif opcode in (_SCHEMA, _CHANNEL) and not is_cut:
                    self._define(opcode, file.read(length))
        except struct.error:
            pass
        self._note("it breaks off before its end")

    def _messages(self, file: IO[bytes], block: _Block) -> Iterator[tuple[int, int, bytes]]:
        """The channel, time and data of each that is whole."""
        file.seek(block.offset)
        content = memoryview(file.read(min(block.length, self._size - block.offset)))
        try:
            is_chunk, is_cut = block.opcode == _CHUNK, len(content) < block.length
            for opcode, record in _within_chunk(content, is_cut) if is_chunk else [(_MESSAGE, content)]:
                if opcode == _MESSAGE:
                    channel, time = _MESSAGE_HEAD.unpack_from(record)
                    yield channel, time, bytes(record[_MESSAGE_HEAD.size :])
                else:
                    self._define(opcode, bytes(record))
        except (FrameError, struct.error) as error:
            self._note(f"a chunk is lost: {error if isinstance(error, FrameError) else 'it is damaged'}")

    def _define(self, opcode: int, record: bytes) -> None:
        if opcode == _SCHEMA:
            self._schemas[struct.unpack_from("<H", record)[0]] = _text(record, 2)[0]
        elif opcode == _CHANNEL:
            (channel, schema), (topic, end) = struct.unpack_from("<HH", record), _text(record, 4)
            self._channels[channel] = topic, schema, _text(record, end)[0]

    def _is_defined(self, channel: int) -> bool:
        return channel in self._channels and self._channels[channel][1] in (0, *self._schemas)

    def _note(self, fault: str) -> None:
        if fault not in self.faults:
            self.faults.append(fault)


def _records(
    head_at: Callable[[int], bytes | memoryview], offset: int, end: int
) -> Iterator[tuple[int, int, int]]:
    """Each one's opcode, and its content's offset and length."""
    while offset + _RECORD.size <= end:
        opcode, length = _RECORD.unpack(head_at(offset))
        if not opcode:  # after a power cut, a file may end in zeros
            return
        yield opcode, offset + _RECORD.size, length
        offset += _RECORD.size + length


def _within_chunk(chunk: memoryview, is_cut: bool) -> Iterator[tuple[int, memoryview]]:
    _, size, crc = _CHUNK_HEAD.unpack_from(chunk)
    compression, end = _text(chunk, _CHUNK_HEAD.size)
    data = chunk[end + 8 :][: struct.unpack_from("<Q", chunk, end)[0]]
    if compression:
        check_unpacked_size(0 if is_cut else size, len(data))
        data = memoryview(unpack(bytes(data), compression))
    if not is_cut and (len(data) != size or (crc and zlib.crc32(data) != crc)):
        raise FrameError("it is damaged")
    reached = 0
    for opcode, start, length in _records(lambda at: data[at : at + _RECORD.size], 0, len(data)):
        if (reached := start + length) <= len(data):
            yield opcode, data[start:reached]
    if not is_cut and reached != len(data):
        raise FrameError("it is damaged")


def _text(record: bytes | memoryview, at: int) -> tuple[str, int]:
    """A string, and where it ends."""
    end = at + 4 + struct.unpack_from("<I", record, at)[0]
    return str(record[at + 4 : end], errors="replace"), end
