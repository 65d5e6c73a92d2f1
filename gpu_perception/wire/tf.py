"""tf2_msgs/TFMessage."""

from ..frames.transform_tree import Link
from .cdr import Bytes, Reader


def decode_links(message: Bytes) -> list[Link]:
    reader = Reader(message)
    return [_read_link(reader) for _ in range(reader.number("I"))]


def _read_link(reader: Reader) -> Link:
    header, child = reader.header(), reader.text().lstrip("/")
    translation, quaternion = reader.doubles(3), reader.doubles(4)
    return Link(header.nanoseconds, header.frame_name, child, translation, quaternion)
