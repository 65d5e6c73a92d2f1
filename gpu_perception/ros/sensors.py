"""The merger's inputs: any number of topics, each of whichever type its publisher has."""

import functools
import logging
import math
import threading
import time

from rosidl_runtime_py.utilities import get_message

from ..core.errors import FrameError, describe
from ..core.log import Warnings
from ..pipelines.gatherer import Gatherer
from ..pipelines.inputs import CAMERA_INFO, DEPTH, RANGES, camera_info_of
from ..pipelines.settings import SensorSettings
from ..wire import types
from . import process
from .bus import Delivery, Reader, ready
from .inputs import Inputs
from .subscription import Subscription
from .worker import Worker

_SENSOR_DEPTH = 2  # messages that may wait in DDS while one is decoded


class SensorInputs(Inputs):
    _is_open, _wakes_at = False, math.inf

    def open(self, worker: Worker) -> None:
        sensors = self._pipeline.parts.settings(SensorSettings)
        self._worker, self._gatherer = worker, Gatherer(sensors.inputs, sensors.sync_timeout)
        self._topics = {name: self._node.resolve_topic_name(name) for name in sensors.inputs}
        self._required, self._silent, self._opened_at = sensors.required(), Warnings(), time.monotonic()
        self._warnings, self._changed, self._is_open = Warnings(), threading.Condition(), True
        self._timer = process.start_thread(self._watch_deadlines)
        self.follow_publishers()

    def close(self) -> None:
        super().close()
        if self._is_open:
            with self._changed:
                self._is_open = False
                self._changed.notify()
            self._timer.join()

    @property
    def topic(self) -> str:
        return ", ".join(self._topics.values())

    @property
    def reliability(self) -> str:
        subscriptions = map(self.subscriptions.get, self._topics)
        return ", ".join(one.reliability if one else "none" for one in subscriptions)

    @property
    def errors(self) -> list[str]:
        return [problem for name, problem in self._silences().items() if name in self._required]

    @property
    def problems(self) -> list[str]:
        optional = [problem for name, problem in self._silences().items() if name not in self._required]
        return [*optional, *self._warnings.copy().values()]

    def _silences(self) -> dict[str, str]:
        with self._changed:
            silent = self._gatherer.silent(time.monotonic(), self._opened_at)
        if len(silent) == len(self._topics):  # the node logs that itself, after input_timeout
            return {name: f"nothing comes on {self._topics[name]}" for name in silent}
        for name, topic in self._topics.items():
            self._silent.set(
                name, f"merging without {topic}: {self._explain(name)}" if name in silent else None
            )
        return self._silent.copy()

    def explain_silence(self) -> str:
        return "; ".join(dict.fromkeys(map(self._explain, self._topics)))

    def follow_publishers(self) -> None:
        super().follow_publishers()
        for name, topic in self._topics.items():
            offered = [info.topic_type for info in self._node.get_publishers_info_by_topic(topic)]
            if offered and (
                name not in self.subscriptions or self.subscriptions[name].message_type not in offered
            ):
                try:
                    self._subscribe_to_sensor(name, _readable(offered))
                    self._warnings.set(f"type of {name}", None)
                except FrameError as error:
                    self._warnings.set(f"type of {name}", f"{topic} is left out: {error}")

    def _subscribe_to_sensor(self, name: str, message_type: str) -> None:
        if name in self.subscriptions:
            self.subscriptions.pop(name).close()
        deliver, device = functools.partial(self._on_frame, name), self._pipeline.parts.device
        lent = functools.partial(deliver, is_lent=True)
        reader = Reader(message_type, RANGES.decoders[message_type], deliver, RANGES.takes, device, lent)
        depth = max(self._settings.queue_size, _SENSOR_DEPTH)
        self._add(name, name, reader, depth)
        if message_type in DEPTH.decoders and (info := camera_info_of(name)) not in self.subscriptions:
            keep = functools.partial(self._on_camera_info, info)
            reader = Reader(types.CAMERA_INFO, CAMERA_INFO.decoders[types.CAMERA_INFO], keep)
            self._add(info, camera_info_of(self._topics[name]), reader, 1)

    def _add(self, key: str, topic: str, reader: Reader, depth: int) -> None:
        self.subscriptions[key] = Subscription(
            self._node, self._bus, topic, reader, self._settings.reliability, depth
        )

    def _explain(self, name: str) -> str:
        if subscription := self.subscriptions.get(name):
            return subscription.explain_silence()
        return "its type cannot be read" if f"type of {name}" in self._warnings else "it has no publisher"

    def _on_camera_info(self, topic: str, delivery: Delivery) -> None:
        try:
            self.matcher.add_camera(topic, delivery())
        except Exception as error:  # it costs that message only
            self._health.refused(f"{topic}: {describe(error)}")

    def _on_frame(self, name: str, delivery: Delivery, is_lent: bool = False) -> None:
        try:
            stamped = delivery()
        except Exception as error:  # it costs that message only
            self._warnings.set(f"frames of {name}", f"{self._topics[name]} is left out: {describe(error)}")
            self._health.refused(f"{self._topics[name]}: {describe(error)}", logging.DEBUG)
            return
        self._warnings.set(f"frames of {name}", None)
        with self._changed:
            now = time.monotonic()
            self._gatherer.add(name, stamped, now)
            # A sole sensor waits for no other, so no other thread can get a later frame in first.
            own = list(self._gatherer.ready(now)) if is_lent and len(self._topics) == 1 else []
            self._pass_on(now)
            if self._gatherer.deadline < self._wakes_at:
                self._changed.notify()
        for gathered in own:
            self._worker.on_lent_thread(ready(gathered))

    def _pass_on(self, now: float) -> None:
        for gathered in self._gatherer.ready(now):
            self._worker.on_frame(ready(gathered))

    def _watch_deadlines(self) -> None:
        with self._changed:
            while self._is_open:
                self._pass_on(time.monotonic())
                self._wakes_at = self._gatherer.deadline
                self._changed.wait(None if self._wakes_at == math.inf else self._wakes_at - time.monotonic())


def _readable(offered: list[str]) -> str:
    """The first of a topic's types that is a range sensor's."""
    message_type = next((one for one in offered if one in RANGES.decoders), None)
    if not message_type:
        raise FrameError(f"it carries {offered[0]}; give a {RANGES.description}")
    try:
        get_message(message_type)
    except (ImportError, AttributeError):
        raise FrameError(
            f"it carries {message_type}, whose package is not installed; "
            "source the driver's workspace, or set its xfer_format to 0 for PointCloud2"
        ) from None
    return message_type
