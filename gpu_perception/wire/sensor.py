"""sensor_msgs: PointCloud2, Image, CompressedImage, CameraInfo and LaserScan."""

import functools

import numpy as np

from ..core.errors import FrameError
from ..frames import Camera, Cloud, Field, Image, LaserScan
from ..frames.compressed import CompressedImage
from ..frames.compressed_depth import decompress_depth
from ..frames.image import check_size
from ..gpu.arrays import HostArray
from .cdr import Bytes, Header, Reader, Writer, words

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
    fields = _encoded_fields(cloud.fields)
    writer.put(f"III{len(fields)}s", cloud.height, cloud.width, len(cloud.fields), fields)
    row_step = cloud.row_step if len(cloud) else 0
    writer.put("?II", cloud.big_endian, cloud.point_step, row_step)
    writer.blob(cloud.data, padding=cloud.height * row_step - cloud.data.size)
    writer.put("?", dense)
    return writer.finish()


@functools.lru_cache(maxsize=64)
def _encoded_fields(fields: tuple[Field, ...]) -> bytes:
    return b"".join(words(one.name, one.offset, one.datatype, one.length) for one in fields)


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


def decode_compressed_image(message: Bytes) -> tuple[Header, CompressedImage]:
    reader = Reader(message)
    header, described = reader.header(), reader.text()
    return header, CompressedImage(bytes(reader.blob()), described)


def encode_compressed_image(header: Header, image: CompressedImage) -> Bytes:
    writer = Writer()
    writer.header(header)
    writer.text(image.described)
    writer.blob(np.frombuffer(image.data, np.uint8), padding=0)
    return writer.finish()


def decode_depth(message: Bytes) -> tuple[Header, HostArray]:
    """A view of the message: uint16 millimetres or float32 metres."""
    header, data, width, height, encoding, step, big_endian = _read_image(message)
    if encoding not in _DEPTH_TYPES:
        raise FrameError(f"depth must be 16UC1 or 32FC1, not {encoding!r}; give the camera's depth topic")
    check_size(width, height)
    dtype = np.dtype((">" if big_endian else "<") + _DEPTH_TYPES[encoding])
    if step < width * dtype.itemsize or len(data) < (height - 1) * step + width * dtype.itemsize:
        raise FrameError(
            f"{len(data)} bytes with step {step} do not hold {width} × {height} {encoding} depths"
        )
    return header, np.ndarray((height, width), dtype, data, 0, (step, dtype.itemsize))


def decode_compressed_depth(message: Bytes) -> tuple[Header, HostArray]:
    reader = Reader(message)
    header, described = reader.header(), reader.text()
    return header, decompress_depth(bytes(reader.blob()), described)


def decode_camera_info(message: Bytes) -> tuple[Header, Camera]:
    reader = Reader(message)
    header, height, width, model = reader.header(), reader.number("I"), reader.number("I"), reader.text()
    d, k, r, p = (reader.doubles(count) for count in (reader.number("I"), 9, 9, 12))
    bin_x, bin_y, left, top, roi_height, roi_width = (reader.number("I") for _ in range(6))
    return header, _camera(
        k, height, width, model, d, r, p, (bin_x, bin_y), (left, top, roi_height, roi_width)
    )


_camera = functools.lru_cache(maxsize=64)(Camera)  # it comes with every picture, and hardly ever changes


def encode_camera_info(header: Header, width: int, height: int, matrix: HostArray) -> Bytes:
    """Of a camera without distortion."""
    writer, projection = Writer(), np.column_stack([matrix, np.zeros(3)])
    writer.header(header)
    writer.put("II", height, width)
    writer.text("plumb_bob")
    writer.put("I 5d", 5, *[0] * 5)
    writer.put("30d 24x x", *matrix.ravel(), *np.eye(3).ravel(), *projection.ravel())  # no binning, no region
    return writer.finish()


def decode_laser_scan(message: Bytes) -> tuple[Header, LaserScan]:
    reader = Reader(message)
    header = reader.header()
    angle_min, _, increment, time_increment, _, range_min, range_max = (reader.number("f") for _ in range(7))
    ranges, intensities = reader.floats(), reader.floats()
    return header, LaserScan(ranges, angle_min, increment, range_min, range_max, time_increment, intensities)


def encode_laser_scan(header: Header, scan: LaserScan) -> Bytes:
    writer, angle_max = Writer(), scan.angle_min + scan.angle_increment * (len(scan.ranges) - 1)
    writer.header(header)
    writer.put("3f", scan.angle_min, angle_max, scan.angle_increment)
    writer.put("4f", scan.time_increment, 0, scan.range_min, scan.range_max)
    for values in scan.ranges, () if scan.intensities is None else scan.intensities:
        writer.put(f"I{4 * len(values)}s", len(values), np.asarray(values, np.float32).tobytes())
    return writer.finish()
