"""SIGINT and SIGTERM. rclpy's own handlers would shut the context down in the middle of a callback."""

import signal

_received: set[int] = set()


def catch() -> None:
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda number, _: _received.add(number))


def received() -> bool:
    return bool(_received)
