"""rosbag2 (MCAP, SQLite), ROS 1 bags, and MCAP files converted from ROS 1. Messages come out as CDR."""

import contextlib
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from mcap.reader import make_reader
from rosbags import rosbag1, rosbag2

from ..errors import FrameError
from .message_types import type_store
from .recording import Message

# The packages whose messages have the same members in ROS 1 and ROS 2.
_PORTABLE = ("geometry_msgs/", "nav_msgs/", "sensor_msgs/", "std_msgs/", "tf2_msgs/")
_MENDING = "If its recording was cut off, try 'mcap recover', 'ros2 bag reindex' or 'rosbag reindex'"


class _Rosbag2(rosbag2.Reader):
    """Goes by a suffix in either case."""

    def __init__(self, path: Path) -> None:
        known = self.STORAGE_PLUGINS
        self.STORAGE_PLUGINS = {**known, path.suffix: known.get(path.suffix.lower(), known["dir"])}
        super().__init__(path)


class BagRecording:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.topics: dict[str, str] = {}
        self.counts: Counter[str] = Counter()
        """Of each topic's messages."""
        suffix = path.suffix.lower() if path.is_file() else ""
        with self._naming_the_file():
            self._ros1_mcap = suffix == ".mcap" and self._profile() == "ros1"
            self._ros1 = self._ros1_mcap or suffix == ".bag"
            for topic, kind, count in self._list_mcap() if self._ros1_mcap else self._list():
                if not self._ros1 or (kind.startswith(_PORTABLE) and kind in type_store().types):
                    self.topics[topic] = kind
                    self.counts[topic] += count

    def __iter__(self) -> Iterator[Message]:
        return self.read(self.topics)

    def topics_of(self, kind: str) -> dict[str, str]:
        """The part of `topics` that has this message type."""
        return {topic: its for topic, its in self.topics.items() if its == kind}

    def read(self, topics: Collection[str]) -> Iterator[Message]:
        """The messages of some of `self.topics`."""
        with self._naming_the_file():
            for topic, time, data in self._read(topics) if topics else ():
                converted = type_store().ros1_to_cdr(data, self.topics[topic]) if self._ros1 else data
                yield Message(topic, time, bytes(converted))

    def _profile(self) -> str:
        with self._path.open("rb") as file:
            return make_reader(file).get_header().profile

    def _list(self) -> list[tuple[str, str, int]]:
        with self._open() as bag:
            return [(one.topic, one.msgtype, one.msgcount) for one in bag.connections]

    def _list_mcap(self) -> list[tuple[str, str, int]]:
        with self._path.open("rb") as file:
            summary = make_reader(file).get_summary()
        if not (summary and summary.statistics):
            raise FrameError("it has no index")
        counts = summary.statistics.channel_message_counts
        return [
            (
                channel.topic,
                summary.schemas[channel.schema_id].name.replace("/", "/msg/"),
                counts.get(number, 0),
            )
            for number, channel in summary.channels.items()
        ]

    def _read(self, topics: Collection[str]) -> Iterator[tuple[str, int, bytes]]:
        if self._ros1_mcap:
            with self._path.open("rb") as file:
                for _, channel, message in make_reader(file).iter_messages(topics):
                    yield channel.topic, message.log_time, message.data
        else:
            with self._open() as bag:
                for connection, time, data in bag.messages(
                    [one for one in bag.connections if one.topic in topics]
                ):
                    yield connection.topic, time, data

    def _open(self) -> Any:
        return rosbag1.Reader(self._path) if self._ros1 else _Rosbag2(self._path)

    @contextlib.contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # a damaged file can fail anywhere in the readers and decompressors
            why = (str(error) or type(error).__name__).rstrip(".")
            raise FrameError(f"cannot read the bag {self._path}: {why}. {_MENDING}") from None
