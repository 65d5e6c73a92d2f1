"""A node's input: its topic, and the frames in its messages."""

from collections.abc import Callable
from typing import Any, NamedTuple

from rclpy.node import Node
from rclpy.serialization import deserialize_message
from sensor_msgs import msg

from ..errors import FrameError
from ..frames import Image
from ..frames.image import UnknownEncodingError, check_size
from ..wire import Bytes, Header, types
from ..wire.cdr import Reader
from ..wire.sensor import decode_cloud, decode_compressed_image, decode_image


class Input(NamedTuple):
    topic: str
    message_type: str
    decode: Callable[[Bytes], tuple[Header, Any]]


POINTS = Input("points", types.CLOUD, decode_cloud)


def image_input(node: Node, transport: str, convert_others: bool = True) -> Input:
    if transport == "raw":
        return Input("image", types.IMAGE, _decode_any_image if convert_others else decode_image)
    # As image_transport does it: remap the base name, then add the suffix.
    base = node.resolve_topic_name("image").removesuffix("/compressed")
    return Input(f"{base}/compressed", types.COMPRESSED_IMAGE, decode_compressed_image)


def _decode_any_image(message: Bytes) -> tuple[Header, Image]:
    try:
        return decode_image(message)
    except UnknownEncodingError as unknown:
        try:
            from cv_bridge import CvBridge

            typed = deserialize_message(bytes(message), msg.Image)
            check_size(typed.width, typed.height)
            return Reader(message).header(), Image.from_array(CvBridge().imgmsg_to_cv2(typed, "bgr8"))
        except Exception as error:  # cv_bridge passes on whatever OpenCV and NumPy raise
            raise FrameError(f"{unknown}, and cv_bridge cannot convert it: {error!r}") from None
