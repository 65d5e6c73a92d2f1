"""All that a configured node subscribes to."""

import functools
from collections.abc import Callable
from typing import Any

from rclpy.node import Node

from ..core.errors import describe
from ..pipelines import Matcher, Pipeline
from ..pipelines.inputs import DEPTH, IMAGE, Input, Stamped
from ..pipelines.parameters.settings import CameraSettings, NodeSettings
from ..wire import Bytes, Header, types
from ..wire.tf import decode_links
from .bus import Bus, Delivery, Reader
from .health import Health
from .parameters import Parameters
from .subscription import Subscription
from .worker import Worker

_KEPT = 10  # of each side input, unless the queue is longer
_TF_DEPTH = 100
_NO_HEADER = Header(0, 0, b"")


class Inputs:
    """Transforms come from the start, so that the first frames find theirs; the rest while it is open."""

    def __init__(
        self, node: Node, bus: Bus, pipeline: Pipeline, parameters: Parameters, health: Health
    ) -> None:
        self._node, self._bus, self._pipeline, self._health = node, bus, pipeline, health
        self._parameters = parameters
        self._settings, self._transport = (
            parameters.get(NodeSettings),
            parameters.get(CameraSettings).transport,
        )
        self._kept = max(self._settings.queue_size, _KEPT)
        self.matcher = Matcher(live=True, kept=self._kept)
        self.subscriptions: dict[str, Subscription] = {}
        # Only where it is needed, since a busy /tf costs CPU.
        reads_tf = pipeline.reads_tf or any(pipeline.tf_frames)
        self._tf = [self._subscribe_to_tf(static) for static in (False, True)] if reads_tf else []

    def open(self, worker: Worker) -> None:
        for side_input in self._pipeline.SIDE_INPUTS:
            self._subscribe(side_input, functools.partial(worker.on_side_input, side_input), self._kept)
        others = [
            *self._pipeline.linked.values(),
            *(one for camera in self._pipeline.cameras for one in camera),
        ]
        for source in {one.name: one for one in others if one}.values():
            self._subscribe(source, functools.partial(self._keep, source), self._kept)
        self._subscribe(
            self._pipeline.INPUT,
            worker.on_frame,
            self._settings.queue_size,
            on_lent_thread=worker.on_lent_thread,
            is_needed=worker.is_needed,
            latency=lambda: self._health.last_latency,
        )

    def close(self) -> None:
        while self.subscriptions:
            self.subscriptions.popitem()[1].close()

    def destroy(self) -> None:
        self.close()
        while self._tf:
            self._tf.pop().close()

    @property
    def topic(self) -> str:
        return self.subscriptions[self._pipeline.INPUT.name].topic

    @property
    def reliability(self) -> str:
        return self.subscriptions[self._pipeline.INPUT.name].reliability

    def explain_silence(self) -> str:
        return self.subscriptions[self._pipeline.INPUT.name].explain_silence()

    def follow_publishers(self) -> None:
        for subscription in self.subscriptions.values():
            subscription.follow_publishers()

    @property
    def errors(self) -> list[str]:
        return []

    @property
    def problems(self) -> list[str]:
        """Of side inputs that are of no use without another."""
        if (
            not self._pipeline.SIDE_INPUTS
            or self.matcher.latest(first := self._pipeline.SIDE_INPUTS[0]) is None
        ):
            return []
        silent = [other for other in self._pipeline.SIDE_INPUTS if self.matcher.latest(other) is None]
        return [
            f"{first.name} arrives, but nothing on {self.subscriptions[one.name].topic}" for one in silent
        ]

    def _subscribe(
        self, source: Input, deliver: Callable[[Delivery], None], depth: int, **hooks: Any
    ) -> None:
        topic, message_type = source.name, next(iter(source.decoders))
        resolved = self._node.resolve_topic_name(topic)
        if source is IMAGE and self._transport == "compressed":
            # As image_transport does it: remap the base name, then add the suffix.
            topic, message_type = resolved.removesuffix("/compressed") + "/compressed", types.COMPRESSED_IMAGE
        elif source is DEPTH and resolved.endswith(("/compressed", "/compressedDepth")):
            message_type = types.COMPRESSED_IMAGE
        decode, device = source.decoders[message_type], self._pipeline.parts.device
        reader = Reader(message_type, decode, deliver, source.takes, device, **hooks)
        self.subscriptions[source.name] = Subscription(
            self._node, self._bus, topic, reader, self._settings.reliability, depth
        )

    def _keep(self, source: Input, delivery: Delivery) -> None:
        try:
            self.matcher.add(source, delivery())
        except Exception as error:  # it costs that message only
            self._health.refused(f"{source.name}: {describe(error)}")

    def _subscribe_to_tf(self, static: bool) -> Subscription:
        def deliver(delivery: Delivery) -> None:
            try:
                self.matcher.add_links(delivery()[1], static)
            except Exception as error:  # it costs that message only
                self._health.refused(f"{topic}: {describe(error)}")

        topic, reader = "/tf_static" if static else "/tf", Reader(types.TRANSFORMS, _decode_tf, deliver)
        return Subscription(self._node, self._bus, topic, reader, "reliable", _TF_DEPTH, latched=static)


def _decode_tf(message: Bytes) -> Stamped:
    return _NO_HEADER, decode_links(message)
