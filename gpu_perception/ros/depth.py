"""The pose node's depth images and camera info."""

from collections import deque
from collections.abc import Callable

import numpy as np
from rclpy.node import Node
from rclpy.serialization import deserialize_message
from sensor_msgs import msg

from ..gpu.arrays import HostArray
from ..pose import Poses, lift_keypoints
from ..wire import Bytes, Header
from ..wire.sensor import decode_depth
from .settings import NodeSettings
from .subscription import Subscription

_KEPT = 10  # depth images that wait for their picture


class Depth:
    def __init__(
        self,
        node: Node,
        settings: NodeSettings,
        guard: Callable[[Callable[[], None]], None],
        on_depth: Callable[[], None],
    ) -> None:
        """`guard` runs a piece of work and reports its errors."""
        self._images: deque[tuple[Header, HostArray]] = deque(maxlen=max(settings.queue_size, _KEPT))
        self._info: bytes | None = None
        self._on_depth = on_depth
        queued = NodeSettings(reliability=settings.reliability, queue_size=max(settings.queue_size, _KEPT))
        self.subscriptions = [
            Subscription(node, "camera_info", msg.CameraInfo, settings, self._keep_info),
            Subscription(
                node, "depth", msg.Image, queued, lambda message: guard(lambda: self._keep(message))
            ),
        ]

    @property
    def is_flowing(self) -> bool:
        return bool(self._images and self._info)

    @property
    def problem(self) -> str | None:
        return (
            f"depth arrives, but nothing on {self.subscriptions[0].topic}"
            if self._images and not self._info
            else None
        )

    def lift(
        self, header: Header, image_size: tuple[int, int], poses: Poses, tolerance: float
    ) -> HostArray | None:
        """The joints in metres, or None if no depth with this stamp has come."""
        gaps = [abs(other.seconds - header.seconds) for other, _ in reversed(self._images)]
        if not self._info or min(gaps, default=np.inf) > tolerance:
            return None
        info = deserialize_message(self._info, msg.CameraInfo)
        # The calibration may be of another resolution than the picture, such as the depth image's.
        x, y = (
            side / (calibrated or side)
            for side, calibrated in zip(image_size[::-1], (info.width, info.height), strict=True)
        )
        matrix = np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]]) @ np.reshape(info.k, (3, 3))
        return lift_keypoints(poses, self._images[-1 - int(np.argmin(gaps))][1], matrix, image_size)

    def _keep_info(self, message: Bytes) -> None:
        self._info = bytes(message)

    def _keep(self, message: Bytes) -> None:
        self._images.append(decode_depth(message))
        self._on_depth()
