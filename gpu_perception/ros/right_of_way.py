"""Lets scans go before pictures. Threads that share the interpreter and the GPU slow each other severalfold.

A scan takes a few milliseconds in a hundred, so a picture loses little by waiting for it.
"""

import time
from collections.abc import Callable

_LONGEST_WAIT, _LOOK_EVERY = 0.015, 0.002  # seconds; the first is less than a frame at 60 Hz

_lidar_nodes: list[Callable[[], bool]] = []


def claim(is_at_work: Callable[[], bool]) -> None:
    _lidar_nodes.append(is_at_work)


def release(is_at_work: Callable[[], bool]) -> None:
    _lidar_nodes.remove(is_at_work)


def give_way() -> None:
    end = time.monotonic() + _LONGEST_WAIT - _LOOK_EVERY
    while any(is_at_work() for is_at_work in _lidar_nodes) and time.monotonic() < end:
        time.sleep(_LOOK_EVERY)
