"""What each format's reader offers for one file."""

from collections.abc import Collection, Iterator
from typing import NamedTuple, Protocol

from ..recording import Message


class Topic(NamedTuple):
    name: str
    message_type: str
    encoding: str
    """cdr, ros1, or one that we do not read."""
    messages: int


class Storage(Protocol):
    topics: list[Topic]
    faults: list[str]
    """Why something cannot be read. Reading may find more."""

    def read(self, topics: Collection[str]) -> Iterator[Message]:
        """The whole messages, as they are stored, in the order of time."""
        ...
