"""The CustomMsg of Livox's drivers."""

import numpy as np

from ..frames import Cloud, Field
from .cdr import Bytes, Header, Reader

_FIELDS = (
    Field.of("offset_time", 0, np.uint32),
    *(Field(axis, offset) for axis, offset in zip("xyz", (4, 8, 12), strict=True)),
    *(
        Field.of(name, offset, np.uint8)
        for offset, name in enumerate(("reflectivity", "tag", "line"), start=16)
    ),
)
_STEP = 20  # the last point lacks its byte of padding


def decode_livox(message: Bytes) -> tuple[Header, Cloud]:
    """The cloud is a view of the message. Its times count from `timebase`, which is also the stamp."""
    reader = Reader(message)
    header = reader.header()
    for code in "QII":  # timebase, point_num, and lidar_id with three reserved bytes
        reader.number(code)
    count = reader.number("I")
    points = reader.take(max(count * _STEP - 1, 0))
    return header, Cloud(points, _FIELDS, count, 1, _STEP, big_endian=reader.big_endian)
