"""The topics of one process. What several nodes read is taken once, and what they publish is handed over."""

import functools
import threading
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

from rclpy.qos import DurabilityPolicy

from ..frames.frame import Frame
from ..pipelines.inputs import Decoder, Stamped
from ..wire import Bytes
from .listener import Listener

Delivery = Callable[[], Stamped]
"""Gives a message's header and value, or raises what is wrong with it."""

_ECHOES = 64  # that may be on their way at once


class Reader(NamedTuple):
    """One node's side of a topic."""

    message_type: str
    decode: Decoder
    deliver: Callable[[Delivery], None]
    """Called on other threads, which it must not hold up."""
    takes: tuple[type, ...] = ()
    """What a node on the same device may hand over in place of a message."""
    device: str = "cpu"
    on_lent_thread: Callable[[Delivery], None] | None = None
    """As `deliver`, for a thread that may be held up."""
    is_needed: Callable[[], bool] = lambda: True
    """False while nobody reads its results."""
    latency: Callable[[], float] = lambda: 0.0
    """The seconds that its last frame took."""


class Endpoint(NamedTuple):
    """Each reader has an rclpy subscription for the graph to show. Of those that are alike, one is read."""

    subscription: Any
    reader: Reader


class Bus:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._feeds: dict[tuple[str, str], dict[object, _Feed]] = {}

    def readers(self, topic: str, message_type: str) -> list[Reader]:
        return [reader for feed in self._feeds_of(topic, message_type) for reader in feed.readers]

    def replace(self, old: Endpoint | None, new: Endpoint | None) -> None:
        """Once this returns, the old one's subscription may be destroyed."""
        with self._lock:
            if old:
                feed = self._feed_for(old)
                feed.serve([endpoint for endpoint in feed.endpoints if endpoint is not old])
            if new:
                feed = self._feed_for(new)
                feed.serve([*feed.endpoints, new])

    def expect_echo(self, topic: str, message_type: str, message: Bytes) -> None:
        """Before publishing what was handed over already. DDS will bring it back, among others' messages."""
        for feed in self._feeds_of(topic, message_type):
            feed.echoes.append(_fingerprint(message))

    def _feeds_of(self, topic: str, message_type: str) -> list["_Feed"]:
        return list(self._feeds.get((topic, message_type), {}).values())

    def _feed_for(self, endpoint: Endpoint) -> "_Feed":
        subscription, reader = endpoint
        qos = subscription.qos_profile
        # A latched topic's past goes only to the new subscription, so each of those is read.
        is_latched = qos.durability == DurabilityPolicy.TRANSIENT_LOCAL
        feeds = self._feeds.setdefault((subscription.topic_name, reader.message_type), {})
        for key in [key for key, feed in feeds.items() if not feed.endpoints]:
            del feeds[key]
        return feeds.setdefault(subscription if is_latched else qos.reliability, _Feed())


class _Feed:
    """Serves readers that want the same, from the subscription with the longest queue."""

    def __init__(self) -> None:
        self.endpoints: list[Endpoint] = []
        self.readers: list[Reader] = []
        self.echoes: deque[tuple[bytes, int]] = deque(maxlen=_ECHOES)
        self._listener: Listener | None = None

    def serve(self, endpoints: list[Endpoint]) -> None:
        source = max(endpoints, key=lambda endpoint: endpoint.subscription.qos_profile.depth, default=None)
        was_idle = source in self.endpoints
        self.endpoints, self.readers = endpoints, [endpoint.reader for endpoint in endpoints]
        if self._listener and not (source and source.subscription is self._listener.subscription):
            self._listener.stop()
            self._listener = None
        if source and not self._listener:
            # What waits in an idle subscription has been delivered from another.
            self._listener = Listener(source.subscription, self._on_message, self._on_error, skip=was_idle)
        if self._listener:
            self._listener.pinned = any(reader.device == "cuda" and reader.takes for reader in self.readers)

    def _on_message(self, message: Bytes) -> None:
        if self.echoes and (fingerprint := _fingerprint(message)) in self.echoes:
            self.echoes.remove(fingerprint)
        else:
            deliver_message(message, self.readers, may_be_held_up=True)

    def _on_error(self, error: Exception) -> None:
        def fail() -> Stamped:
            raise error

        for reader in self.readers:
            reader.deliver(fail)


def ready(stamped: Stamped) -> Delivery:
    return lambda: stamped


def deliver_message(message: Bytes, readers: list[Reader], may_be_held_up: bool = False) -> None:
    """The first reader that needs it decodes it, and the first that needs it on the GPU uploads it."""
    busy = [reader for reader in readers if reader.is_needed()] if len(readers) > 1 else readers
    lock, is_shared = threading.Lock(), len(busy) > 1
    decoded: dict[Decoder, Stamped] = {}

    def open_with(decode: Decoder) -> Stamped:
        with lock:
            if decode not in decoded:
                header, value = decode(message)
                decoded[decode] = header, value.shared() if is_shared and isinstance(value, Frame) else value
            return decoded[decode]

    # If only one has work to do, it gets this thread. Later messages may as well wait in DDS's queue.
    last = busy[0] if may_be_held_up and len(busy) == 1 else None
    for reader in readers:
        if reader is not last:
            reader.deliver(functools.partial(open_with, reader.decode))
    if last:
        (last.on_lent_thread or last.deliver)(functools.partial(open_with, last.decode))


def _fingerprint(message: Bytes) -> tuple[bytes, int]:
    """Its header and its length, without padding. Not every middleware tells truly who sent a message."""
    frame_id_length = int.from_bytes(message[12:16], "little")
    return bytes(message[4 : 16 + min(frame_id_length, 48)]), (len(message) + 3) // 4
