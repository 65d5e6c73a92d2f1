"""The pose node's depth images and camera info."""

from collections.abc import Callable

from rclpy.node import Node

from ..outputs.depth import DepthHistory
from ..parameters.settings import NodeSettings
from ..wire import Bytes, types
from .subscription import Subscription

_KEPT = 10  # depth images that wait for their picture


class Depth(DepthHistory):
    def __init__(
        self,
        node: Node,
        settings: NodeSettings,
        guard: Callable[[Callable[[], None]], None],
        on_depth: Callable[[], None],
    ) -> None:
        """`guard` runs a piece of work and reports its errors."""
        queued = NodeSettings(reliability=settings.reliability, queue_size=max(settings.queue_size, _KEPT))
        super().__init__(queued.queue_size)

        def take(message: Bytes) -> None:
            self.keep_depth(message)
            on_depth()

        self.subscriptions = [
            Subscription(node, "camera_info", types.CAMERA_INFO, settings, self.keep_camera_info),
            Subscription(node, "depth", types.IMAGE, queued, lambda message: guard(lambda: take(message))),
        ]

    @property
    def is_flowing(self) -> bool:
        return bool(self.images and self.camera_info)

    @property
    def problem(self) -> str | None:
        if self.images and not self.camera_info:
            return f"depth arrives, but nothing on {self.subscriptions[0].topic}"
        return None
