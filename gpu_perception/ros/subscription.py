"""A node's subscription on the bus, which follows its publishers' reliability."""

import time
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rosidl_runtime_py.utilities import get_message

from .bus import Bus, Endpoint, Reader

try:
    from rclpy.event_handler import SubscriptionEventCallbacks
except ImportError:  # Humble
    from rclpy.qos_event import SubscriptionEventCallbacks

_RECHECK = 1  # seconds, for a publisher that took another's place


class LeftAlone(ReentrantCallbackGroup):
    """Keeps the executor from taking the messages itself."""

    def can_execute(self, _entity: Any) -> bool:
        return False


class Subscription:
    """With the reliability auto, it is reliable unless a publisher is not and would go unheard."""

    def __init__(
        self,
        node: Node,
        bus: Bus,
        name: str,
        reader: Reader,
        reliability: str,
        depth: int,
        latched: bool = False,
    ) -> None:
        self._node, self._bus, self._name, self._reader = node, bus, name, reader
        self._follows, self._depth, self._latched = reliability == "auto", depth, latched
        self.topic = node.resolve_topic_name(name)
        self.reliability = (self._offered_reliability() or "reliable") if self._follows else reliability
        self._endpoint = self._subscribe()
        self._publisher_count, self._checked_at = -1, 0.0
        bus.replace(None, self._endpoint)

    @property
    def message_type(self) -> str:
        return self._reader.message_type

    def follow_publishers(self) -> None:
        if not (self._follows and self._may_have_new_publishers()):
            return
        if (offered := self._offered_reliability()) and offered != self.reliability:
            self.reliability = offered
            old, self._endpoint = self._endpoint, self._subscribe()
            self._bus.replace(old, self._endpoint)
            self._node.destroy_subscription(old.subscription)

    def explain_silence(self) -> str:
        """Why nothing may be arriving."""
        expected, publishers = self.message_type, self._publishers()
        if not publishers:
            return "it has no publisher"
        if all(info.topic_type != expected for info in publishers):
            return f"it carries {publishers[0].topic_type}, not {expected}"
        if self._offered_reliability() == "best_effort" and self.reliability == "reliable":
            return "its publisher is best effort; set reliability to auto"
        return "its publisher is silent"

    def close(self) -> None:
        self._bus.replace(self._endpoint, None)
        self._node.destroy_subscription(self._endpoint.subscription)

    def _may_have_new_publishers(self) -> bool:
        """Counting them is far quicker than listing them."""
        count, now = self._node.count_publishers(self.topic), time.monotonic()
        if count == self._publisher_count and now < self._checked_at + _RECHECK:
            return False
        self._publisher_count, self._checked_at = count, now
        return True

    def _offered_reliability(self) -> str | None:
        """The least, if there are publishers."""
        offers = {info.qos_profile.reliability for info in self._publishers()}
        return "best_effort" if ReliabilityPolicy.BEST_EFFORT in offers else "reliable" if offers else None

    def _publishers(self) -> list[Any]:
        return self._node.get_publishers_info_by_topic(self.topic)

    def _subscribe(self) -> Endpoint:
        qos = QoSProfile(
            depth=self._depth,
            reliability=ReliabilityPolicy[self.reliability.upper()],
            durability=DurabilityPolicy.TRANSIENT_LOCAL if self._latched else DurabilityPolicy.VOLATILE,
        )
        subscription = self._node.create_subscription(
            get_message(self._reader.message_type),
            self._name,
            lambda _: None,
            qos,
            callback_group=LeftAlone(),
            # rclpy's warning of incompatible QoS would be untrue a moment later.
            event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
            raw=True,
        )
        return Endpoint(subscription, self._reader)
