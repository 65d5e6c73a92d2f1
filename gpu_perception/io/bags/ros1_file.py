"""Reads a ROS 1 bag."""

import bz2
import functools
from collections.abc import Collection, Iterator
from pathlib import Path

import lz4.frame
from rosbags.rosbag1 import Reader

from ..recording import Message
from ..unpacking import unpack
from .storage import Topic

MAGIC = b"#ROSBAG"

_COMPRESSIONS = {bz2.decompress: "bz2", lz4.frame.decompress: "lz4"}


class Ros1File:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.faults: list[str] = []
        with Reader(path) as bag:
            self.topics = [Topic(one.topic, one.msgtype, "ros1", one.msgcount) for one in bag.connections]

    def read(self, topics: Collection[str]) -> Iterator[Message]:
        with Reader(self._path) as bag:
            for place, chunk in bag.chunks.items():  # rosbags sets no limit
                if compression := _COMPRESSIONS.get(chunk.decompressor):
                    bag.chunks[place] = chunk._replace(
                        decompressor=functools.partial(unpack, compression=compression)
                    )
            if connections := [one for one in bag.connections if one.topic in topics]:
                for connection, time, data in bag.messages(connections):
                    yield Message(connection.topic, time, data)
