"""What every source of recorded data offers."""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import NamedTuple, Protocol

from ..wire import Bytes

START = 10**9
"""The first stamp of a source without times. To tf, 0 would mean "the latest"."""


class Message(NamedTuple):
    topic: str
    time: int
    """Nanoseconds."""
    data: Bytes
    """CDR."""


class Recording(Protocol):
    topics: dict[str, str]
    """The message type of each."""

    def __iter__(self) -> Iterator[Message]:
        """From the start, in the order of time."""
        ...


class StoredRecording(Recording, Protocol):
    """One whose topics can be read on their own."""

    counts: Counter[str]
    """Of each topic's messages."""

    def read_quietly(self, topics: Collection[str]) -> Iterator[Message]: ...


def topics_of(recording: Recording, kind: str) -> dict[str, str]:
    """The part of its `topics` that has this message type."""
    return {topic: its for topic, its in recording.topics.items() if its == kind}


def is_latched(topic: str) -> bool:
    return topic.endswith("tf_static")
