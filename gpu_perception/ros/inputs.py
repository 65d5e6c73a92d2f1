"""A node's input: the raw subscription, and the frames in its messages."""

from collections.abc import Callable
from typing import Any, NamedTuple

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message
from sensor_msgs import msg

from ..errors import FrameError
from ..frames import Image
from ..frames.image import UnknownEncodingError, check_size
from ..wire import Header
from ..wire.cdr import Reader
from ..wire.sensor import decode_cloud, decode_compressed_image, decode_image
from .polling import deliver_waiting
from .settings import NodeSettings

try:
    from rclpy.event_handler import SubscriptionEventCallbacks
except ImportError:  # Humble
    from rclpy.qos_event import SubscriptionEventCallbacks


class Input(NamedTuple):
    topic: str
    message_type: type
    decode: Callable[[bytes], tuple[Header, Any]]


POINTS = Input("points", msg.PointCloud2, decode_cloud)


def image_input(node: Node, transport: str, convert_others: bool = True) -> Input:
    if transport == "raw":
        return Input("image", msg.Image, _decode_any_image if convert_others else decode_image)
    # As image_transport does it: remap the base name, then add the suffix.
    base = node.resolve_topic_name("image").removesuffix("/compressed")
    return Input(f"{base}/compressed", msg.CompressedImage, decode_compressed_image)


def _decode_any_image(message: bytes) -> tuple[Header, Image]:
    try:
        return decode_image(message)
    except UnknownEncodingError as unknown:
        try:
            from cv_bridge import CvBridge

            typed = deserialize_message(message, msg.Image)
            check_size(typed.width, typed.height)
            return Reader(message).header(), Image.from_array(CvBridge().imgmsg_to_cv2(typed, "bgr8"))
        except Exception as error:  # cv_bridge passes on whatever OpenCV and NumPy raise
            raise FrameError(f"{unknown}, and cv_bridge cannot convert it: {error!r}") from None


class Subscription:
    """Reliable, so that large frames are not lost, unless a publisher is not and would go unheard."""

    def __init__(
        self,
        node: Node,
        topic: str,
        message_type: type,
        settings: NodeSettings,
        callback: Callable[[bytes], None],
    ) -> None:
        self._node, self._name, self._type, self._settings, self._callback = (
            node,
            topic,
            message_type,
            settings,
            callback,
        )
        self.topic = node.resolve_topic_name(topic)
        self.reliability = "best_effort" if settings.reliability == "best_effort" else "reliable"
        self._subscribe()
        self.follow_publishers()

    def follow_publishers(self) -> None:
        if self._settings.reliability != "auto":
            return
        offers = {
            info.qos_profile.reliability for info in self._node.get_publishers_info_by_topic(self.topic)
        }
        wanted = "best_effort" if ReliabilityPolicy.BEST_EFFORT in offers else "reliable"
        if offers and wanted != self.reliability:
            self.close()
            self.reliability = wanted
            self._subscribe()

    def explain_silence(self) -> str:
        """Why nothing may be arriving."""
        expected = f"sensor_msgs/msg/{self._type.__name__}"
        publishers = self._node.get_publishers_info_by_topic(self.topic)
        if not publishers:
            return "it has no publisher"
        if all(info.topic_type != expected for info in publishers):
            return f"it carries {publishers[0].topic_type}, not {expected}"
        best_effort = any(
            info.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT for info in publishers
        )
        if best_effort and self.reliability == "reliable":
            return "its publisher is best effort; set reliability to auto"
        return "its publisher is silent"

    def deliver_waiting(self) -> None:
        deliver_waiting(self._subscription)

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)

    def _subscribe(self) -> None:
        qos = QoSProfile(
            depth=self._settings.queue_size, reliability=ReliabilityPolicy[self.reliability.upper()]
        )
        # The callback replaces rclpy's warning, which would be untrue a moment later.
        events = SubscriptionEventCallbacks(incompatible_qos=lambda _: None)
        self._subscription = self._node.create_subscription(
            self._type,
            self._name,
            self._callback,
            qos,
            event_callbacks=events,
            raw=True,
        )
