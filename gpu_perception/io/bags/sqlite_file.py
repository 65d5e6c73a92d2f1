"""Reads a rosbag2's SQLite file, also as a crash leaves it. The file itself is never written."""

import contextlib
import os
import shutil
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path

from ...core.errors import FrameError
from ..recording import Message
from .storage import Topic

MAGIC = b"SQLite format 3\0"

_LIST = "select timestamp, id, topic_id from messages where timestamp is not null"
_LONGEST_GAP = 20_000  # rows
_DAMAGED = "it breaks off or is damaged; 'sqlite3 OLD.db3 .recover | sqlite3 NEW.db3' may find more messages"


class SqliteFile:
    def __init__(self, path: Path, scratch: Path) -> None:
        """`scratch` is a name for a copy, should one be needed."""
        self._path = _with_its_journal(path, scratch)
        self.faults: list[str] = []
        with self._connect() as database:
            tables = {
                name for (name,) in database.execute("select name from sqlite_master where type = 'table'")
            }
            if not {"topics", "messages"} <= tables:
                raise FrameError("it is a database, but no bag")
            topics = database.execute("select id, name, type, serialization_format from topics").fetchall()
            try:
                self._rows = sorted(database.execute(_LIST))
            except sqlite3.DatabaseError:
                self._rows = sorted(self._reachable_rows(database))
            ((page_size,),) = database.execute("pragma page_size")
        self._torn = _torn_end(self._path, page_size)
        self.faults += [_DAMAGED] * bool(self._torn and not self.faults)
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
                with self._noting_damage():
                    query = database.execute("select cast(data as blob) from messages where id = ?", [row])
                    data = query.fetchone()[0] or b""
                    if not (self._torn and self._torn in data):
                        yield Message(self._names[topic], int(time), data)

    def _reachable_rows(self, database: sqlite3.Connection) -> list[tuple[int, int, int]]:
        """One by one, so that a lost page costs only its own."""
        rows, row = list[tuple[int, int, int]](), 0
        while (row := row + 1) < (rows[-1][1] if rows else 0) + _LONGEST_GAP:
            with self._noting_damage():
                rows += database.execute(f"{_LIST} and id = ?", [row])
        return rows

    @contextlib.contextmanager
    def _noting_damage(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError:
            self.faults[:] = dict.fromkeys([_DAMAGED, *self.faults])

    @contextlib.contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        uri = f"{self._path.absolute().as_uri()}?immutable=1"
        with contextlib.closing(sqlite3.connect(uri, uri=True)) as database:
            database.execute("pragma writable_schema = on")  # or SQLite would refuse a short file outright
            yield database


def _torn_end(path: Path, page_size: int) -> bytes:
    """Empty unless it ends within a page. SQLite fills that up with zeros, and a message may hold them."""
    with path.open("rb") as file:
        kept = file.seek(0, os.SEEK_END) % page_size
        file.seek(-min(kept, 64), os.SEEK_END)
        return file.read() + bytes(min(page_size - kept, 4)) if kept else b""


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
