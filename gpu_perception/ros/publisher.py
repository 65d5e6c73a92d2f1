"""A node's output topic. Nodes of this process get its values, and only outside subscribers its messages."""

from typing import Any

from rclpy.node import Node
from rclpy.qos_overriding_options import QoSOverridingOptions, QoSPolicyKind
from rosidl_runtime_py.utilities import get_message

from ..errors import SettingError
from ..gpu.arrays import wait
from ..outputs import Output
from . import rcl
from .bus import Bus, Reader, deliver_message

_OVERRIDABLE = QoSOverridingOptions(
    (QoSPolicyKind.HISTORY, QoSPolicyKind.DEPTH, QoSPolicyKind.RELIABILITY, QoSPolicyKind.DURABILITY)
)


class Publisher:
    def __init__(self, node: Node, bus: Bus, name: str, message_type: str, depth: int) -> None:
        try:
            self._publisher = node.create_publisher(
                get_message(message_type), f"~/{name}", depth, qos_overriding_options=_OVERRIDABLE
            )
        except Exception as error:  # rclpy has several, with no common base
            raise SettingError(f"cannot create the outputs; see qos_overrides: {error}") from None
        self._node, self._bus = node, bus
        self._topic, self._type = self._publisher.topic_name, message_type

    @property
    def is_wanted(self) -> bool:
        return bool(self._bus.readers(self._topic, self._type) or self._publisher.get_subscription_count())

    def publish(self, output: Output[Any], device: str) -> None:
        readers = self._bus.readers(self._topic, self._type)
        if not readers:
            rcl.publish(self._publisher, output.message())
            return
        others = [
            reader for reader in readers if not (reader.device == device and _hand_over(output, reader))
        ]
        is_heard_outside = self._count_subscribers() > len(readers)
        if others or is_heard_outside:
            message = output.message()
            deliver_message(message, others)
            if is_heard_outside:
                self._bus.expect_echo(self._topic, self._type, message)
                rcl.publish(self._publisher, message)

    def _count_subscribers(self) -> int:
        """In the graph, where ours count whatever their QoS. Node's own method would check the name again."""
        with self._node.handle:
            return self._node.handle.get_count_subscribers(self._topic)


def _hand_over(output: Output[Any], reader: Reader) -> bool:
    """Returns whether the reader can take it without a message."""
    value = output.source
    if not isinstance(value, reader.takes):
        value = output.value()
        if reader.device == "cuda":
            wait()  # the reader has a stream of its own
    if can_take := isinstance(value, reader.takes):
        reader.deliver(lambda: (output.header, value))
    return can_take
