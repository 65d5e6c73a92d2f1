"""A thread that takes one subscription's messages. rclpy's executor is slower to wake than a stage to run."""

from collections.abc import Callable
from typing import Any

from rclpy.guard_condition import GuardCondition
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.utilities import get_default_context

from ..wire import Bytes
from . import process, typed_take
from .rcl import Receiver

_FOREVER = -1


class Listener:
    def __init__(
        self,
        subscription: Any,
        on_message: Callable[[Bytes], None],
        on_error: Callable[[Exception], None],
        skip: bool,
    ) -> None:
        """With `skip`, the messages that are waiting already are dropped."""
        self.subscription, self._on_message, self._on_error = subscription, on_message, on_error
        self.pinned = False
        """Whether messages go into pinned memory, for a quick upload."""
        self._receiver, self._stopping = Receiver(), False
        self._wake = GuardCondition(None, None)
        self._thread = process.start_thread(lambda: self._listen(skip))

    def stop(self) -> None:
        self._stopping = True
        self._wake.trigger()
        self._thread.join()
        self._wake.destroy()

    def _listen(self, skip: bool) -> None:
        for _ in range(self.subscription.qos_profile.depth * skip):
            if self._take() is None:
                break
        subscription, wake, context = (
            self.subscription.handle,
            self._wake.handle,
            get_default_context().handle,
        )
        with subscription, wake, context:
            wait_set = rclpy_implementation.WaitSet(1, 1, 0, 0, 0, 0, context)
            while not self._stopping:
                wait_set.clear_entities()
                wait_set.add_subscription(subscription)
                wait_set.add_guard_condition(wake)
                wait_set.wait(_FOREVER)
                self._pass_on(self._take())
            wait_set.destroy_when_not_in_use()

    def _pass_on(self, message: Bytes | None) -> None:
        if message is not None:
            self._on_message(message)

    def _take(self) -> Bytes | None:
        try:
            if typed_take.is_needed():
                return typed_take.take(self.subscription)
            return self._receiver.take(self.subscription, self.pinned)
        except (MemoryError, RuntimeError) as error:
            self._on_error(error)
            return None
