"""Reads a rosbag2's SQLite file, also as a crash leaves it. The file itself is never written."""

import contextlib
import shutil
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path

from ...core.errors import FrameError
from ..recording import Message
from .sqlite_pages import Pages
from .storage import Topic

MAGIC = b"SQLite format 3\0"


class SqliteFile:
    def __init__(self, path: Path, scratch: Path) -> None:
        """`scratch` is a name for a copy, should one be needed."""
        self._path = _with_its_journal(path, scratch)
        self._pages = pages = Pages(self._path)
        self.faults = ["it breaks off before its end"] if pages.is_cut else []
        with self._connect() as database:
            tables = {
                name for (name,) in database.execute("select name from sqlite_master where type = 'table'")
            }
            if not {"topics", "messages"} <= tables:
                raise FrameError("it is a database, but no bag")
            topics = database.execute("select id, name, type, serialization_format from topics").fetchall()
            query = "select timestamp, id, topic_id from messages"
            self._rows = sorted(pages.find_messages() if pages.is_cut else database.execute(query))
        counts = Counter(topic for _, _, topic in self._rows)
        self._names = {topic: str(name) for topic, name, _, _ in topics}
        self.topics = [
            Topic(str(name), str(kind), str(form), counts[topic]) for topic, name, kind, form in topics
        ]
        if not counts.keys() <= self._names.keys():
            self.faults.append("some messages have no topic")

    def read(self, topics: Collection[str]) -> Iterator[Message]:
        with self._connect() as database:
            for time, row, topic in self._rows:
                if self._names.get(topic) not in topics:
                    continue
                if self._pages.is_cut:
                    data = self._pages.message(row)
                else:
                    (data,) = database.execute(
                        "select cast(data as blob) from messages where id = ?", [row]
                    ).fetchone()
                yield Message(self._names[topic], int(time), data or b"")

    @contextlib.contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        uri = f"{self._path.absolute().as_uri()}?immutable=1"
        with contextlib.closing(sqlite3.connect(uri, uri=True)) as database:
            database.execute("pragma writable_schema = on")  # or SQLite would refuse a short file outright
            yield database


def _with_its_journal(path: Path, copy: Path) -> Path:
    """A write-ahead log holds the last messages, and a rollback journal undoes a half-written one."""
    journals = {suffix: Path(f"{path}{suffix}") for suffix in ("-wal", "-journal")}
    journals = {suffix: file for suffix, file in journals.items() if file.exists() and file.stat().st_size}
    if not journals:
        return path
    for suffix, file in {"": path, **journals}.items():
        shutil.copyfile(file, f"{copy}{suffix}")
    with contextlib.closing(sqlite3.connect(copy)) as database:
        database.execute("pragma writable_schema = on")
        database.execute("pragma journal_mode = delete")
    return copy
