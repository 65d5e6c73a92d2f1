"""A subscription that hands over each message's bytes, and follows its publishers' reliability."""

from collections.abc import Callable
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.waitable import NumberOfEntities, Waitable
from rosidl_runtime_py.utilities import get_message

from ..parameters.settings import NodeSettings
from ..wire import Bytes
from .rcl import Receiver

try:
    from rclpy.event_handler import SubscriptionEventCallbacks
except ImportError:  # Humble
    from rclpy.qos_event import SubscriptionEventCallbacks


class _LeftAlone(ReentrantCallbackGroup):
    """Keeps the executor from taking the messages itself."""

    def can_execute(self, _entity: Any) -> bool:
        return False


class Subscription(Waitable):
    """Reliable, so that large frames are not lost, unless a publisher is not and would go unheard."""

    def __init__(
        self,
        node: Node,
        topic: str,
        message_type: str,
        settings: NodeSettings,
        callback: Callable[[Bytes], None],
        pinned: bool = False,
    ) -> None:
        super().__init__(node.default_callback_group)
        self._node, self._name, self._type = node, topic, message_type
        self._settings, self._callback, self._receiver = settings, callback, Receiver(pinned)
        self.topic = node.resolve_topic_name(topic)
        self.reliability = "best_effort" if settings.reliability == "best_effort" else "reliable"
        self._subscribe()
        self.follow_publishers()

    def follow_publishers(self) -> None:
        if self._settings.reliability != "auto":
            return
        offers = {info.qos_profile.reliability for info in self._publishers()}
        wanted = "best_effort" if ReliabilityPolicy.BEST_EFFORT in offers else "reliable"
        if offers and wanted != self.reliability:
            self.close()
            self.reliability = wanted
            self._subscribe()

    def explain_silence(self) -> str:
        """Why nothing may be arriving."""
        expected, publishers = self._type, self._publishers()
        if not publishers:
            return "it has no publisher"
        if all(info.topic_type != expected for info in publishers):
            return f"it carries {publishers[0].topic_type}, not {expected}"
        offers = {info.qos_profile.reliability for info in publishers}
        if ReliabilityPolicy.BEST_EFFORT in offers and self.reliability == "reliable":
            return "its publisher is best effort; set reliability to auto"
        return "its publisher is silent"

    def deliver_waiting(self) -> None:
        """Hand over the messages that the executor has not got to yet."""
        for _ in range(self._settings.queue_size):  # a fast publisher must not keep us here
            if (message := self.take_data()) is None:
                return
            self._callback(message)

    def close(self) -> None:
        self._node.remove_waitable(self)
        self._node.destroy_subscription(self._subscription)

    def _publishers(self) -> list[Any]:
        return self._node.get_publishers_info_by_topic(self.topic)

    def _subscribe(self) -> None:
        reliability = ReliabilityPolicy[self.reliability.upper()]
        self._subscription = self._node.create_subscription(
            get_message(self._type),
            self._name,
            self._callback,
            QoSProfile(depth=self._settings.queue_size, reliability=reliability),
            callback_group=_LeftAlone(),
            # rclpy's warning of incompatible QoS would be untrue a moment later.
            event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
            raw=True,
        )
        self._node.add_waitable(self)

    # What the executor calls.

    def __enter__(self) -> None:
        """There is no handle to hold: the executor's own thread is the one that closes."""

    def __exit__(self, *_: object) -> None:
        pass

    def get_num_entities(self) -> NumberOfEntities:
        return NumberOfEntities(num_subs=1)

    def add_to_wait_set(self, wait_set: Any) -> None:
        self._index = wait_set.add_subscription(self._subscription.handle)

    def is_ready(self, wait_set: Any) -> bool:
        return wait_set.is_ready("subscription", self._index)

    def take_data(self) -> Bytes | None:
        return self._receiver.take(self._subscription)

    async def execute(self, message: Bytes | None) -> None:
        if message is not None:
            self._callback(message)
