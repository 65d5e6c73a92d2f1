"""Lets a callback see messages that the executor has not got to yet."""

from rclpy.subscription import Subscription


def deliver_waiting(subscription: Subscription) -> None:
    """Call the subscription's callback for each message in its queue."""
    for _ in range(subscription.qos_profile.depth):  # a fast publisher must not keep us here
        with subscription.handle:
            taken = subscription.handle.take_message(subscription.msg_type, subscription.raw)
        if taken is None:
            return
        subscription.callback(taken[0])
