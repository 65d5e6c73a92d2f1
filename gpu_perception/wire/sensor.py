"""sensor_msgs: PointCloud2, Image, CompressedImage and CameraInfo."""

import numpy as np

from ..errors import FrameError
from ..frames import Cloud, Field, Image
from ..frames.calibration import Calibration
from ..frames.compressed import decompress
from ..frames.image import check_size
from ..gpu.arrays import HostArray
from .cdr import Bytes, Header, Reader, Writer

_MAX_FIELDS = 1024
_DEPTH_TYPES = {"16UC1": "u2", "mono16": "u2", "32FC1": "f4"}


def decode_cloud(message: Bytes) -> tuple[Header, Cloud]:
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


def encode_cloud(header: Header, cloud: Cloud, dense: bool = False) -> Bytes:
    writer = Writer()
    writer.header(header)
    writer.put("III", cloud.height, cloud.width, len(cloud.fields))
    for field in cloud.fields:
        writer.text(field.name)
        writer.put("IBI", field.offset, field.datatype, field.length)
    row_step = cloud.row_step if len(cloud) else 0
    writer.put("?II", cloud.big_endian, cloud.point_step, row_step)
    writer.blob(cloud.data, padding=cloud.height * row_step - cloud.data.size)
    writer.put("?", dense)
    return writer.finish()


def decode_image(message: Bytes) -> tuple[Header, Image]:
    """The image is a view of the message."""
    header, data, width, height, encoding, step, big_endian = _read_image(message)
    return header, Image(data, width, height, encoding, step, big_endian)


def _read_image(message: Bytes) -> tuple[Header, memoryview, int, int, str, int, bool]:
    reader = Reader(message)
    header, height, width, encoding = reader.header(), reader.number("I"), reader.number("I"), reader.text()
    big_endian, step = reader.number("?"), reader.number("I")
    return header, reader.blob(), width, height, encoding, step, big_endian


def encode_image(header: Header, image: Image) -> Bytes:
    writer = Writer()
    writer.header(header)
    writer.put("II", image.height, image.width)
    writer.text(image.encoding)
    writer.put("?I", image.big_endian, image.step)
    writer.blob(image.data, padding=image.step - image.row_size)
    return writer.finish()


def decode_compressed_image(message: Bytes) -> tuple[Header, Image]:
    reader = Reader(message)
    header, described = reader.header(), reader.text()
    return header, decompress(bytes(reader.blob()), described)


def decode_depth(message: Bytes) -> tuple[Header, HostArray]:
    """A view of the message: uint16 millimetres or float32 metres."""
    header, data, width, height, encoding, step, big_endian = _read_image(message)
    if encoding not in _DEPTH_TYPES:
        raise FrameError(f"depth must be 16UC1 or 32FC1, not {encoding!r}")
    check_size(width, height)
    dtype = np.dtype((">" if big_endian else "<") + _DEPTH_TYPES[encoding])
    if step < width * dtype.itemsize or len(data) < (height - 1) * step + width * dtype.itemsize:
        raise FrameError(
            f"{len(data)} bytes with step {step} do not hold {width} × {height} {encoding} depths"
        )
    return header, np.ndarray((height, width), dtype, data, 0, (step, dtype.itemsize))


def decode_camera_info(message: Bytes) -> tuple[Header, Calibration]:
    reader = Reader(message)
    header, height, width, _ = reader.header(), reader.number("I"), reader.number("I"), reader.text()
    reader.doubles(reader.number("I"))  # D
    return header, Calibration(height, width, np.reshape(reader.doubles(9), (3, 3)))


def encode_camera_info(header: Header, width: int, height: int, matrix: HostArray) -> Bytes:
    """Of a camera without distortion."""
    writer, projection = Writer(), np.column_stack([matrix, np.zeros(3)])
    writer.header(header)
    writer.put("II", height, width)
    writer.text("plumb_bob")
    writer.put("I 5d", 5, *[0] * 5)
    writer.put("30d 24x x", *matrix.ravel(), *np.eye(3).ravel(), *projection.ravel())  # no binning, no region
    return writer.finish()
