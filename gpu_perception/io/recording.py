"""What every source of recorded data offers."""

from collections.abc import Iterator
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


def is_latched(topic: str) -> bool:
    return topic.endswith("tf_static")
