"""A node's periodic work. An rclpy timer would take milliseconds of the interpreter for each tick."""

import threading
from collections.abc import Callable

from . import process


class Ticker:
    """On the steady clock, so that a paused simulation is reported too."""

    def __init__(self, period: float, tick: Callable[[], None]) -> None:
        self.paused = threading.RLock()
        """There are no ticks while another thread holds it."""
        self._period, self._tick, self._stopping = period, tick, threading.Event()

    def start(self) -> None:
        process.start_thread(self._run)

    def stop(self) -> None:
        self._stopping.set()

    def _run(self) -> None:
        while not self._stopping.wait(self._period):
            with self.paused:
                if not self._stopping.is_set():
                    self._tick()
