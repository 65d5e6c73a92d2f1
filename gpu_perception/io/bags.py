"""rosbag2 (MCAP, SQLite), ROS 1 bags, and MCAP files converted from ROS 1. Messages come out as CDR."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from mcap.reader import make_reader
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from ..errors import FrameError
from .recording import Message

# The packages whose messages have the same members in ROS 1 and ROS 2.
_PORTABLE = ("geometry_msgs/", "nav_msgs/", "sensor_msgs/", "std_msgs/", "tf2_msgs/")


class BagRecording:
    def __init__(self, path: Path) -> None:
        self._path = path
        with self._naming_the_file():
            self._ros1_mcap = path.suffix.lower() == ".mcap" and path.is_file() and self._profile() == "ros1"
            self._ros1 = self._ros1_mcap or (path.suffix.lower() == ".bag" and path.is_file())
            self.topics = self._list_topics()
        if self._ros1:
            self._types = get_typestore(Stores.ROS2_HUMBLE)
            self.topics = {
                topic: kind
                for topic, kind in self.topics.items()
                if kind.startswith(_PORTABLE) and kind in self._types.types
            }

    def __iter__(self) -> Iterator[Message]:
        with self._naming_the_file():
            for topic, time, data in self._read():
                if topic in self.topics:
                    converted = self._types.ros1_to_cdr(data, self.topics[topic]) if self._ros1 else data
                    yield Message(topic, time, bytes(converted))

    def _profile(self) -> str:
        with self._path.open("rb") as file:
            return make_reader(file).get_header().profile

    def _list_topics(self) -> dict[str, str]:
        if not self._ros1_mcap:
            with self._open() as bag:
                return {connection.topic: connection.msgtype for connection in bag.connections}
        with self._path.open("rb") as file:
            summary = make_reader(file).get_summary()
        if summary is None:
            raise FrameError("it has no index; mend it with 'mcap recover'")
        channels = summary.channels.values()
        return {
            channel.topic: summary.schemas[channel.schema_id].name.replace("/", "/msg/")
            for channel in channels
        }

    def _read(self) -> Iterator[tuple[str, int, bytes]]:
        if self._ros1_mcap:
            with self._path.open("rb") as file:
                for _, channel, message in make_reader(file).iter_messages():
                    yield channel.topic, message.log_time, message.data
        else:
            with self._open() as bag:
                for connection, time, data in bag.messages():
                    yield connection.topic, time, data

    def _open(self) -> rosbag1.Reader | rosbag2.Reader:
        return rosbag1.Reader(self._path) if self._ros1 else rosbag2.Reader(self._path)

    @contextlib.contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # a damaged file can fail anywhere in the readers and decompressors
            raise FrameError(
                f"cannot read the bag {self._path}: {str(error) or type(error).__name__}"
            ) from None
