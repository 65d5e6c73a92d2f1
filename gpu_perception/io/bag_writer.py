"""Writes a rosbag2."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rosbags.interfaces import Qos, QosDurability, QosHistory, QosLiveliness, QosReliability, QosTime
from rosbags.rosbag2 import StoragePlugin, Writer

from .message_types import type_store
from .recording import Message, is_latched

_UNLIMITED = QosTime(0, 0)
_LATCHED = Qos(
    history=QosHistory.KEEP_LAST,
    depth=100,
    reliability=QosReliability.RELIABLE,
    durability=QosDurability.TRANSIENT_LOCAL,
    deadline=_UNLIMITED,
    lifespan=_UNLIMITED,
    liveliness=QosLiveliness.AUTOMATIC,
    liveliness_lease_duration=_UNLIMITED,
    avoid_ros_namespace_conventions=False,
)


class BagWriter:
    def __init__(self, folder: Path, topics: dict[str, str], sqlite: bool) -> None:
        """`topics` gives the message type of each. The folder's own name must be fit for a URI."""
        self._is_sqlite = sqlite
        storage = StoragePlugin.SQLITE3 if sqlite else StoragePlugin.MCAP
        with _as_os_error():
            # rosbags puts the path into a URI as it is, where #, ? and % would mean something.
            self._parent = os.open(folder.parent, os.O_RDONLY)
            plain = Path(f"/proc/self/fd/{self._parent}", folder.name)
            self._writer = Writer(plain, version=8, storage_plugin=storage)  # Humble cannot read 9
            self._writer.open()
            if database := getattr(self._writer.storage, "conn", None):
                database.execute("pragma synchronous = off")  # as for any other file
            self._connections = {
                topic: self._writer.add_connection(
                    topic,
                    kind,
                    typestore=type_store(),
                    offered_qos_profiles=[_LATCHED] if is_latched(topic) else [],
                )
                for topic, kind in topics.items()
            }

    def write(self, message: Message) -> None:
        with _as_os_error():
            self._writer.write(self._connections[message.topic], message.time, message.data)

    def commit(self) -> None:
        """Or a full disk would cost what rosbags holds back: a chunk of MCAP, or all of a database."""
        storage: Any = self._writer.storage
        with _as_os_error():
            if self._is_sqlite:
                storage.conn.commit()
            elif storage.chunk.bio.tell():
                storage.close_chunk()

    def close(self) -> None:
        with _as_os_error():
            self._writer.close()
            os.close(self._parent)


def fit_for_a_uri(name: str) -> str:
    return re.sub("[#?%]", "_", name)


@contextlib.contextmanager
def _as_os_error() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # each storage has its own for a full disk
        raise OSError(f"cannot write the bag: {error}") from None
