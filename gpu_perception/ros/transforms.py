"""Looks transforms up in tf, from within a callback and without a second thread."""

import time
from typing import Any

import numpy as np
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.subscription import Subscription
from rclpy.time import Time
from tf2_msgs.msg import TFMessage
from tf2_py import BufferCore, TransformException

from ..errors import FrameError
from ..frames import Transform
from ..wire import Header

_HISTORY = 10  # seconds
_JUMP = 1  # a frame's stamps going back by more seconds than this means that a bag has started again


class MissingTransformError(FrameError):
    """Usual for a moment at start-up, so nodes log it as a warning."""


class Transforms:
    """It subscribes only once `listen` is called, since a busy /tf costs CPU."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._subscriptions: list[Subscription] = []
        self._static: dict[str, Any] = {}
        self._start_afresh()

    def listen(self) -> None:
        latched = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._subscriptions = self._subscriptions or [
            self._node.create_subscription(TFMessage, "/tf", self._on_moving, 100),
            self._node.create_subscription(TFMessage, "/tf_static", self._on_static, latched),
        ]

    def look_up(self, target: str, header: Header, timeout: float) -> Transform | None:
        """From the header's frame to `target`, at its stamp. None if there is nothing to transform."""
        source, target = header.frame_name, target.lstrip("/")
        if target in ("", source):
            return None
        stamp, end = Time(nanoseconds=max(header.nanoseconds, 0)), time.monotonic() + timeout
        while True:
            for subscription in self._subscriptions:
                _deliver_waiting(subscription)
            try:
                return _as_transform(self._buffer.lookup_transform_core(target, source, stamp).transform)
            except TransformException as error:
                if time.monotonic() >= end:
                    raise MissingTransformError(
                        f"no transform from {source!r} to {target!r} within tf_timeout: {error}"
                    ) from None
            time.sleep(0.001)

    def _start_afresh(self) -> None:
        self._buffer = BufferCore(Duration(seconds=_HISTORY))
        self._newest: dict[str, float] = {}
        for transform in self._static.values():
            self._buffer.set_transform_static(transform, "tf_static")

    def _on_moving(self, message: TFMessage) -> None:
        for transform in message.transforms:
            seconds = transform.header.stamp.sec + transform.header.stamp.nanosec / 1e9
            if seconds < self._newest.get(transform.child_frame_id, seconds) - _JUMP:
                self._start_afresh()
            self._newest[transform.child_frame_id] = seconds
            self._buffer.set_transform(transform, "tf")

    def _on_static(self, message: TFMessage) -> None:
        for transform in message.transforms:
            self._static[transform.child_frame_id] = transform
            self._buffer.set_transform_static(transform, "tf_static")


def _deliver_waiting(subscription: Subscription) -> None:
    """Call the subscription's callback for the messages that the executor has not got to yet."""
    for _ in range(subscription.qos_profile.depth):  # a fast publisher must not keep us here
        with subscription.handle:
            taken = subscription.handle.take_message(subscription.msg_type, subscription.raw)
        if taken is None:
            return
        subscription.callback(taken[0])


def _as_transform(message: Any) -> Transform:
    q, t = message.rotation, message.translation
    cross = np.array([[0, -q.z, q.y], [q.z, 0, -q.x], [-q.y, q.x, 0]])
    scale = 2 / (q.w**2 + q.x**2 + q.y**2 + q.z**2)
    return Transform(np.eye(3) + scale * (q.w * cross + cross @ cross), np.array([t.x, t.y, t.z]))
