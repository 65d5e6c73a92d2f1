"""A node's output topic. Nodes of this process get its values, and only outside subscribers its messages."""

import functools
import posixpath
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import ReliabilityPolicy
from rclpy.qos_overriding_options import QoSOverridingOptions, QoSPolicyKind
from rosidl_runtime_py.utilities import get_message

from ..core.errors import SettingError
from ..gpu.arrays import wait
from ..pipelines.inputs import Stamped
from ..pipelines.outputs import Output
from ..wire import types
from . import rcl
from .bus import Bus, Reader, deliver_message, ready

_OVERRIDABLE = QoSOverridingOptions(
    (QoSPolicyKind.HISTORY, QoSPolicyKind.DEPTH, QoSPolicyKind.RELIABILITY, QoSPolicyKind.DURABILITY)
)


class Loan:
    """Offers the publishing thread to one reader, which is to be run once all outputs are out."""

    run: Callable[[], None] | None = None


class Publisher:
    def __init__(self, node: Node, bus: Bus, name: str, message_type: str, depth: int) -> None:
        try:
            self._publisher = node.create_publisher(
                get_message(message_type),
                posixpath.join("~", name),
                depth,
                qos_overriding_options=_OVERRIDABLE,
            )
        except Exception as error:  # rclpy has several, with no common base
            raise SettingError(f"cannot create the outputs; see qos_overrides: {error}") from None
        self._node, self._bus = node, bus
        self._topic, self._type = self._publisher.topic_name, message_type

    @property
    def is_read_here(self) -> bool:
        """By a node of this process."""
        return self._bus.is_read(self._topic, self._type)

    @property
    def is_wanted(self) -> bool:
        return self.is_read_here or bool(self._publisher.get_subscription_count())

    @property
    def is_slow(self) -> bool:
        """Whether it must turn a cloud or a picture into a message."""
        count = self._count_subscribers() if self._type in (types.CLOUD, types.IMAGE) else 0
        return count > 0 and count > len(self._bus.readers(self._topic, self._type))

    def publish(self, output: Output[Any], device: str, loan: Loan | None = None) -> None:
        if not self.is_read_here:
            rcl.publish(self._publisher, output.message())
            return
        readers, others = self._bus.readers(self._topic, self._type), []
        for reader in readers:
            if not (stamped := _as_value(output, device, reader)):
                others.append(reader)
            elif loan and not loan.run and reader.on_lent_thread:
                loan.run = functools.partial(reader.on_lent_thread, ready(stamped))
            else:
                reader.deliver(ready(stamped))
        is_heard_outside = self._count_subscribers() > len(readers)
        if others or is_heard_outside:
            message = output.message()
            deliver_message(message, others)
            if is_heard_outside:
                self._bus.expect_echo(self._topic, self._type, message)
                rcl.publish(self._publisher, message)

    def _count_subscribers(self) -> int:
        """Ours too. One that asks for more than we offer shows only in the graph, which is slow to search."""
        if self._publisher.qos_profile.reliability == ReliabilityPolicy.RELIABLE:
            return self._publisher.get_subscription_count()
        return self._node.count_subscribers(self._topic)


def _as_value(output: Output[Any], device: str, reader: Reader) -> Stamped | None:
    """None if the reader needs a message."""
    if reader.device != device or not reader.takes:
        return None
    value = output.source
    if not isinstance(value, reader.takes):
        value = output.value()
        if device == "cuda":
            wait()  # the reader has a stream of its own
    return (output.header, value) if isinstance(value, reader.takes) else None
