"""An active node's thread. It takes each frame through the pipeline, on a stream of its own."""

import contextvars
import logging
import queue
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import AbstractContextManager

from ..core.errors import FrameError, describe
from ..core.log import logger
from ..frames.transform_tree import MissingTransformError
from ..gpu.device import context_is_poisoned
from ..pipelines import Matcher, Pipeline
from ..pipelines.inputs import IMAGE, Input, Stamped
from ..pipelines.outputs import Outputs
from ..pipelines.parameters.settings import NodeSettings, TfSettings
from . import process, right_of_way
from .bus import Delivery
from .health import Health
from .loan import Loan
from .painter import Painter
from .parameters import Parameters
from .publisher import Publisher

_QUICK = 0.01  # seconds for a frame
_NO_LOAN = Loan(is_open=False)


class Worker:
    def __init__(
        self,
        pipeline: Pipeline,
        matcher: Matcher,
        parameters: Parameters,
        publishers: dict[str, Publisher],
        health: Health,
    ) -> None:
        self._pipeline, self._matcher, self._parameters = pipeline, matcher, parameters
        self._publishers, self._health = publishers, health
        self._prompt = [name for name in publishers if name not in pipeline.DRAWN]
        self._frames: deque[Delivery] = deque(maxlen=parameters.get(NodeSettings).queue_size)
        self._news: queue.SimpleQueue[None] = queue.SimpleQueue()  # an Event takes several times as long
        self._stopping = self._is_lent = False
        self._turn = threading.Lock()  # held by the thread that runs the pipeline
        self._gives_way = pipeline.INPUT is IMAGE
        self._has_right_of_way = not self._gives_way and pipeline.parts.device == "cuda"

    def start(self, stream: AbstractContextManager[object]) -> None:
        self._stream, self._context = stream, contextvars.copy_context()
        self._painter = (
            Painter(self._parameters.get(NodeSettings).queue_size) if self._pipeline.DRAWN else None
        )
        self._thread = process.start_thread(self._run)
        if self._has_right_of_way:
            right_of_way.claim(self._is_at_work)

    def stop(self) -> None:
        """Waits for the frame in hand, and drops the others."""
        if self._has_right_of_way:
            right_of_way.release(self._is_at_work)
        self._stopping = True
        self._wake()
        while self._thread.is_alive():
            self._matcher.interrupt()
            self._thread.join(0.1)
        with self._turn:
            self._frames.clear()
        if self._painter:
            self._painter.stop()

    def is_needed(self) -> bool:
        return self._pipeline.always_runs or any(map(self._is_wanted, self._publishers))

    def on_frame(self, delivery: Delivery) -> None:
        if self.is_needed():
            self._frames.append(delivery)
            self._wake()
        else:  # it is only counted and checked, which is quicker than waking our thread
            self._health.received(time.monotonic())
            self._context.copy().run(self._guarded, delivery)

    def on_lent_thread(self, delivery: Delivery) -> None:
        """As `on_frame`, from a thread that has nothing else to do. A quick frame is processed at once."""
        arrival, is_idle = time.monotonic(), not self._frames and self._health.last_latency < _QUICK
        if not (is_idle and self._has_its_transforms(delivery) and self._turn.acquire(blocking=False)):
            self.on_frame(delivery)
            return
        try:
            with self._stream:
                self._context.run(self._step, delivery, arrival)
        finally:
            self._turn.release()

    def on_side_input(self, side_input: Input, delivery: Delivery) -> None:
        self._guarded(lambda: self._matcher.add(side_input, delivery()))
        self._wake()

    def _is_at_work(self) -> bool:
        return (bool(self._frames) or self._turn.locked()) and not (self._matcher.is_waiting or self._is_lent)

    def _wake(self) -> None:
        if self._news.empty():
            self._news.put(None)

    def _run(self) -> None:
        with self._stream:
            while not self._stopping:
                if not self._frames:
                    self._news.get()
                with self._turn:
                    self._step(self._frames.popleft() if self._frames else None, time.monotonic())

    def _has_its_transforms(self, delivery: Delivery) -> bool:
        try:
            if any(self._pipeline.tf_frames):
                self._matcher.match(delivery(), self._pipeline.tf_frames, self._is_wanted)
        except Exception:  # our own thread will wait for them, or report what is wrong
            return False
        return True

    def _step(self, delivery: Delivery | None, start: float) -> None:
        if delivery and not self._stopping:
            self._health.received(start)
            self._guarded(lambda: self._process(delivery()))
        if not self._stopping:
            self._guarded(lambda: self._publish(self._pipeline.catch_up(self._matcher)))

    def _process(self, stamped: Stamped) -> None:
        pipeline = self._pipeline
        if self.is_needed():
            if self._gives_way:
                right_of_way.give_way()
            timeout = self._parameters.get(TfSettings).tf_timeout
            match = self._matcher.match(stamped, pipeline.tf_frames, self._is_wanted, timeout)
            outputs = pipeline.process(match)
            loan = Loan(is_open=not self._frames)
            try:
                self._publish(outputs, loan)
                self._health.processed()
            finally:
                self._lend(loan)

    def _is_wanted(self, output: str) -> bool:
        return self._publishers[output].is_wanted

    def _lend(self, loan: Loan) -> None:
        self._is_lent = True
        try:
            loan.run()
        finally:
            self._is_lent = False

    def _publish(self, outputs: Outputs, loan: Loan = _NO_LOAN) -> None:
        if not outputs:
            return
        drawn = [name for name in self._pipeline.DRAWN if name in outputs and self._is_wanted(name)]
        self._send(outputs, self._prompt, loan)
        if drawn and self._painter:
            self._painter.add(lambda: self._guarded(lambda: self._send(outputs, drawn, _NO_LOAN)))

    def _send(self, outputs: Outputs, names: list[str], loan: Loan) -> None:
        for name in names:
            if name in outputs:
                self._publishers[name].publish(outputs[name], self._pipeline.parts.device, loan)

    def _guarded(self, work: Callable[[], object]) -> None:
        """Whatever goes wrong costs one frame only, unless CUDA is lost."""
        try:
            work()
        except FrameError as error:
            is_usual = isinstance(error, MissingTransformError)
            self._health.refused(str(error), logging.WARNING if is_usual else logging.ERROR)
        except Exception as error:  # such as lack of memory
            if self._pipeline.parts.device == "cuda" and context_is_poisoned():
                logger.error("CUDA cannot go on in this process: %s", error)
                self._stopping = True
                process.cuda_lost.set()
            else:
                self._health.refused(describe(error))
