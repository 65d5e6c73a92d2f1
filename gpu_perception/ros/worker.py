"""An active node's thread. It takes each frame through the pipeline, on a stream of its own."""

import logging
import queue
from collections import deque
from collections.abc import Callable
from contextlib import AbstractContextManager

from ..errors import FrameError, describe
from ..frames.transform_tree import MissingTransformError
from ..gpu.device import context_is_poisoned
from ..log import logger
from ..outputs import Outputs
from ..parameters.settings import NodeSettings, TfSettings
from ..pipelines import Matcher, Pipeline
from ..pipelines.inputs import Input
from . import process
from .bus import Delivery
from .health import Health
from .parameters import Parameters
from .publisher import Publisher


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
        self._frames: deque[Delivery] = deque(maxlen=parameters.get(NodeSettings).queue_size)
        self._news: queue.SimpleQueue[None] = queue.SimpleQueue()  # an Event takes several times as long
        self._stopping = False

    def start(self, stream: AbstractContextManager[object]) -> None:
        self._thread = process.start_thread(lambda: self._run(stream))

    def stop(self) -> None:
        """Waits for the frame in hand, and drops the others."""
        self._stopping = True
        self._wake()
        while self._thread.is_alive():
            self._matcher.interrupt()
            self._thread.join(0.1)

    def on_frame(self, delivery: Delivery) -> None:
        self._frames.append(delivery)
        self._wake()

    def on_side_input(self, side_input: Input, delivery: Delivery) -> None:
        self._guarded(lambda: self._matcher.add(side_input, delivery()))
        self._wake()

    def _wake(self) -> None:
        if self._news.empty():
            self._news.put(None)

    def _run(self, stream: AbstractContextManager[object]) -> None:
        with stream:
            while not self._stopping:
                if self._frames:
                    self._guarded(self._process_next)
                else:
                    self._news.get()
                self._guarded(lambda: self._publish(self._pipeline.catch_up(self._matcher)))

    def _process_next(self) -> None:
        self._health.received()
        stamped, pipeline = self._frames.popleft()(), self._pipeline
        if pipeline.always_runs or any(map(self._is_wanted, self._publishers)):
            timeout = self._parameters.get(TfSettings).tf_timeout
            match = self._matcher.match(stamped, pipeline.tf_frames, self._is_wanted, timeout)
            self._publish(pipeline.process(match))
            self._health.processed()

    def _is_wanted(self, output: str) -> bool:
        return self._publishers[output].is_wanted

    def _publish(self, outputs: Outputs) -> None:
        for name, publisher in self._publishers.items():
            if name in outputs and publisher.is_wanted:
                publisher.publish(outputs[name], self._pipeline.parts.device)

    def _guarded(self, work: Callable[[], None]) -> None:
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
