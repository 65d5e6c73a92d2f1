"""The time that each step takes."""

import contextlib
import statistics
import time
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeVar

from ...gpu.stage import Stage

T = TypeVar("T")


class Stopwatch:
    def __init__(self) -> None:
        self._seconds: dict[str, array[float]] = defaultdict(lambda: array("f"))
        self._this_frame: dict[str, float] = defaultdict(float)

    def frames(self, items: Iterable[T]) -> Iterator[T]:
        """The wait for each counts as reading."""
        start = time.perf_counter()
        for item in items:
            self._this_frame["read"] = time.perf_counter() - start
            yield item
            for step, seconds in self._this_frame.items():
                self._seconds[step].append(seconds)
            self._this_frame.clear()
            start = time.perf_counter()

    @contextlib.contextmanager
    def timing(self, step: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self._this_frame[step] += time.perf_counter() - start

    @contextlib.contextmanager
    def timing_stages(self, stages: Mapping[str, Stage[Any]]) -> Iterator[None]:
        """Each is a step. What lies between them, such as the upload, counts as reading."""
        start, before = time.perf_counter(), {step: stage.busy_time for step, stage in stages.items()}
        yield
        own = {step: stage.busy_time - before[step] for step, stage in stages.items()}
        self._this_frame.update(own)
        self._this_frame["read"] += time.perf_counter() - start - sum(own.values())

    def table(self) -> str:
        rows = [
            f"{step:<12}{1000 * statistics.median(seconds):>10.2f}{sum(seconds):>10.2f}"
            for step, seconds in self._seconds.items()
        ]
        return "\n".join([f"{'step':<12}{'median ms':>10}{'total s':>10}", *rows])
