"""Draws and publishes a node's pictures on a thread of their own, so that no detection waits for one."""

import contextlib
import queue
from collections.abc import Callable

from . import process

Job = Callable[[], None]


class Painter:
    def __init__(self, most_waiting: int) -> None:
        self._jobs: queue.Queue[Job | None] = queue.Queue(most_waiting)
        self._thread = process.start_thread(self._run)

    def add(self, job: Job | None) -> None:
        """From one thread at a time. If it cannot keep up, the oldest is dropped."""
        if self._jobs.full():
            with contextlib.suppress(queue.Empty):
                self._jobs.get_nowait()
        self._jobs.put_nowait(job)

    def stop(self) -> None:
        """Waits for the picture in hand, and drops the others."""
        with contextlib.suppress(queue.Empty):
            while True:
                self._jobs.get_nowait()
        self.add(None)
        self._thread.join()

    def _run(self) -> None:
        while job := self._jobs.get():
            job()
            del job  # its frame's memory can serve again
