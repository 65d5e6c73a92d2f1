"""tf2_msgs/TFMessage."""

from ..frames.transform_tree import Link
from .cdr import Bytes, Header, Reader, Writer


def decode_links(message: Bytes) -> list[Link]:
    reader = Reader(message)
    return [_read_link(reader) for _ in range(reader.number("I"))]


def encode_link(link: Link) -> Bytes:
    writer = Writer()
    writer.put("I", 1)
    writer.header(Header.at(link.stamp, link.parent))
    writer.text(link.child)
    writer.put("7d", *link.translation, *link.quaternion)
    return writer.finish()


def _read_link(reader: Reader) -> Link:
    header, child = reader.header(), reader.text().lstrip("/")
    translation, quaternion = reader.doubles(3), reader.doubles(4)
    return Link(header.nanoseconds, header.frame_name, child, translation, quaternion)
