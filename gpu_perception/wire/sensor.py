"""sensor_msgs: PointCloud2, Image and CompressedImage."""

from ..errors import FrameError
from ..frames import Cloud, Field, Image
from ..frames.compressed import decompress
from ..gpu.arrays import to_host
from .cdr import Header, Reader, Writer, text

_MAX_FIELDS = 1024


def decode_cloud(message: bytes) -> tuple[Header, Cloud]:
    """The cloud is a view of the message."""
    reader = Reader(message)
    header, height, width, count = reader.header(), reader.number("I"), reader.number("I"), reader.number("I")
    if count > _MAX_FIELDS:
        raise FrameError(f"a cloud has at most {_MAX_FIELDS} fields, not {count}")
    fields = [
        Field(reader.text(), reader.number("I"), reader.number("B"), reader.number("I")) for _ in range(count)
    ]
    big_endian, point_step, row_step = reader.number("?"), reader.number("I"), reader.number("I")
    return header, Cloud(reader.blob(), fields, width, height, point_step, row_step, big_endian)


def encode_cloud(header: Header, cloud: Cloud, dense: bool = False) -> bytes:
    writer = Writer()
    writer.header(header)
    writer.put("III", cloud.height, cloud.width, len(cloud.fields))
    for field in cloud.fields:
        writer.put("$IBI", text(field.name), field.offset, field.datatype, field.length)
    row_step = cloud.row_step if len(cloud) else 0
    writer.put("?II", cloud.big_endian, cloud.point_step, row_step)
    writer.blob(to_host(cloud.data).data, bytes(cloud.height * row_step - cloud.data.size))
    writer.put("?", dense)
    return writer.finish()


def decode_image(message: bytes) -> tuple[Header, Image]:
    """The image is a view of the message."""
    reader = Reader(message)
    header, height, width, encoding = reader.header(), reader.number("I"), reader.number("I"), reader.text()
    big_endian, step = reader.number("?"), reader.number("I")
    return header, Image(reader.blob(), width, height, encoding, step, big_endian)


def encode_image(header: Header, image: Image) -> bytes:
    writer = Writer()
    writer.header(header)
    writer.put("II$?I", image.height, image.width, text(image.encoding), image.big_endian, image.step)
    writer.blob(to_host(image.data).data, bytes(image.step - image.row_size))
    return writer.finish()


def decode_compressed_image(message: bytes) -> tuple[Header, Image]:
    reader = Reader(message)
    header, described = reader.header(), reader.text()
    return header, decompress(bytes(reader.blob()), described)
