"""Waits for a long native call without going deaf."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from ..core.log import logger

T = TypeVar("T")


def wait_for(work: Callable[[], T], doing: str, report_every: float = 10) -> T:
    """Run `work` on another thread, so that this one can report progress and handle Ctrl-C."""
    result: Future[T] = Future()

    def run() -> None:
        try:
            result.set_result(work())
        except Exception as error:
            result.set_exception(error)

    start = reported = time.monotonic()
    threading.Thread(target=run, daemon=True).start()
    # Short waits, since a signal that lands on another thread does not wake this one.
    while not wait([result], timeout=0.1).done:
        if time.monotonic() - reported >= report_every:
            reported = time.monotonic()
            logger.info("still %s (%.0f s)", doing, reported - start)
    return result.result()
