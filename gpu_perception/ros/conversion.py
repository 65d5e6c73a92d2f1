"""Pictures in encodings that no kernel reads."""

from rclpy.serialization import deserialize_message
from sensor_msgs import msg

from ..errors import FrameError
from ..frames import Image
from ..frames.image import UnknownEncodingError, check_size
from ..wire import Bytes, Header
from ..wire.cdr import Reader
from ..wire.sensor import decode_image


def decode_any_image(message: Bytes) -> tuple[Header, Image]:
    """As `decode_image`, or else through cv_bridge."""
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
