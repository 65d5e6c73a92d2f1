"""SIGINT and SIGTERM. rclpy's own handlers would shut the context down in the middle of a callback."""

import contextlib
import signal
from collections.abc import Iterator
from types import SimpleNamespace

_state = SimpleNamespace(received=False, may_interrupt=False)


def catch() -> None:
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, _on_signal)


def received() -> bool:
    return _state.received


@contextlib.contextmanager
def interruptible() -> Iterator[None]:
    """For work that may take minutes: a signal raises KeyboardInterrupt rather than waiting for its end."""
    _state.may_interrupt = True
    try:
        if _state.received:
            raise KeyboardInterrupt
        yield
    finally:
        _state.may_interrupt = False


def _on_signal(*_: object) -> None:
    first, _state.received = not _state.received, True
    if first and _state.may_interrupt:
        raise KeyboardInterrupt
