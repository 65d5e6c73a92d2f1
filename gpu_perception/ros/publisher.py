"""A node's output topic. Nodes of this process get its values, and only outside subscribers its messages."""

import posixpath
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
from .loan import Loan

_OVERRIDABLE = QoSOverridingOptions(
    (QoSPolicyKind.HISTORY, QoSPolicyKind.DEPTH, QoSPolicyKind.RELIABILITY, QoSPolicyKind.DURABILITY)
)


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
    def is_wanted(self) -> bool:
        return bool(self._bus.readers(self._topic, self._type) or self._publisher.get_subscription_count())

    def publish(self, output: Output[Any], device: str, loan: Loan) -> None:
        """To whoever wants it."""
        readers, others = self._bus.readers(self._topic, self._type), []
        count = self._count_subscribers() if readers else self._publisher.get_subscription_count()
        for reader in readers:
            if stamped := _as_value(output, device, reader):
                loan.deliver(reader, ready(stamped))
            else:
                others.append(reader)
        is_heard_outside = count > len(readers)
        if not (others or is_heard_outside):
            return
        if self._type in (types.CLOUD, types.IMAGE):
            loan.call_off()
        message = output.message()
        if others:
            deliver_message(message, others)
        if is_heard_outside:
            if readers:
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
