"""A bag of one or several files."""

import contextlib
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path

from ...core.errors import FrameError
from ...core.log import logger
from ..bag_files import BagFiles
from ..message_types import type_store
from ..recording import Message
from ..unpacking import ZSTD, unpack, unpacked_pieces
from . import mcap_file, ros1_file, sqlite_file
from .storage import Storage, Topic

# The packages whose messages have the same members in ROS 1 and ROS 2.
_PORTABLE = ("geometry_msgs/", "livox_", "nav_msgs/", "sensor_msgs/", "std_msgs/", "tf2_msgs/")
_FAULTS_SHOWN = 5


class BagRecording:
    """Whatever is whole is read. `read` ends with an error if anything was not."""

    def __init__(self, files: BagFiles) -> None:
        self.files = files.parts
        self.topics: dict[str, str] = {}
        self.counts: Counter[str] = Counter()
        """Of each topic's messages."""
        self._faults = dict.fromkeys(f"its part {name} is missing" for name in files.missing)
        self._scratch = tempfile.TemporaryDirectory(prefix="gpu_perception-")
        self._parts: dict[Path, Storage] = {}
        self._from_ros1: set[tuple[Path, str]] = set()
        for number, path in enumerate(files.parts):
            with self._noting_faults(path):
                self._parts[path] = part = _open(path, Path(self._scratch.name) / str(number))
                for topic in part.topics:
                    self._list(path, topic)
        if self._faults and not self.counts.total():
            raise FrameError(f"cannot read the bag {self.files[0]}: {self._described_faults()}")
        if files.left_out:
            logger.warning(
                "reading only %s; if %s is a part of the same bag, give their folder",
                self.files[0],
                files.left_out[0].name,
            )

    def __iter__(self) -> Iterator[Message]:
        return self.read(self.topics)

    def read(self, topics: Collection[str]) -> Iterator[Message]:
        """The messages of some of `self.topics`."""
        yield from self.read_quietly(topics)
        if self._faults:
            raise FrameError(f"cannot read the bag {self.files[0]} in full: {self._described_faults()}")

    def read_quietly(self, topics: Collection[str]) -> Iterator[Message]:
        """For a second pass, which leaves it to `read` to report the faults."""
        for path, part in self._parts.items() if topics else ():
            with self._noting_faults(path):
                for message in part.read(topics):
                    with self._noting_faults(path):
                        yield message._replace(data=self._as_cdr(path, message))

    def _list(self, path: Path, topic: Topic) -> None:
        kind = (
            topic.message_type if "/msg/" in topic.message_type else topic.message_type.replace("/", "/msg/")
        )
        if topic.encoding == "ros1" and kind.startswith(_PORTABLE) and kind in type_store().types:
            self._from_ros1.add((path, topic.name))
        elif topic.encoding != "cdr":
            return
        self.topics[topic.name] = kind
        self.counts[topic.name] += topic.messages

    def _as_cdr(self, path: Path, message: Message) -> bytes:
        data = bytes(message.data)
        if (path, message.topic) in self._from_ros1:
            return bytes(type_store().ros1_to_cdr(data, self.topics[message.topic]))
        return unpack(data, "zstd") if data.startswith(ZSTD) else data  # rosbag2 may compress each

    @contextlib.contextmanager
    def _noting_faults(self, path: Path) -> Iterator[None]:
        found = []
        try:
            yield
        except MemoryError:  # rosbags reserves whatever length a ROS 1 record states
            found.append("a record is damaged, or larger than the free memory")
        except Exception as error:  # a damaged file can fail anywhere in the readers
            found.append((str(error) or type(error).__name__).rstrip("."))
        found += self._parts[path].faults if path in self._parts else []
        prefix = f"{path.name}: " if len(self.files) > 1 else ""
        self._faults |= dict.fromkeys(prefix + fault for fault in found[:_FAULTS_SHOWN])

    def _described_faults(self) -> str:
        faults = "; ".join(list(self._faults)[:_FAULTS_SHOWN])
        if self.files[0].suffix.lower() == ".bag":
            return f"{faults}. If its recording was cut off, try 'rosbag reindex'"
        return faults


def _open(path: Path, scratch: Path) -> Storage:
    """By its content, whatever its name says."""
    with path.open("rb") as file:
        start = file.read(16)
        if start.startswith(ZSTD) and path != scratch:
            file.seek(0)
            with scratch.open("wb") as unpacked:
                unpacked.writelines(unpacked_pieces(file, path.stat().st_size, "zstd"))
            return _open(scratch, scratch)
    if start.startswith(mcap_file.MAGIC):
        return mcap_file.McapFile(path)
    if start.startswith(sqlite_file.MAGIC):
        return sqlite_file.SqliteFile(path, scratch)
    if start.startswith(ros1_file.MAGIC):
        return ros1_file.Ros1File(path)
    raise FrameError("it is neither MCAP nor SQLite nor a ROS 1 bag" if start else "it is empty")
