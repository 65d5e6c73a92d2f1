"""Describes frames that are on the device to the kernels, as the structs of cloud.cuh and image.cuh."""

import functools
from typing import Any

from ..gpu.arrays import address
from ..gpu.source import structs
from .cloud import Cloud, Column
from .fields import DTYPES
from .image import Image
from .transform import Transform

_STRUCTS = structs("frames/cloud.cuh") | structs("frames/image.cuh")


def column_view(column: Column | None) -> Any:
    return _column_view(column, address(column.data)) if column else _STRUCTS["Column"]()


def cloud_view(cloud: Cloud, min_range: float, transform: Transform | None = None) -> Any:
    data = address(cloud.data)
    x, y, z = [_column_view(cloud.column(axis), data) for axis in "xyz"]
    tilt = (True, tuple(transform.rotation.ravel().tolist())) if transform else ()
    return _STRUCTS["Cloud"](x, y, z, len(cloud), min_range, *tilt)


def _column_view(column: Column, data: int) -> Any:
    _, offset, datatype, width, _, point_step, row_step, big_endian = column
    start, row_padding = data + offset, row_step - width * point_step
    plain = not ((start | point_step) % DTYPES[datatype].itemsize or row_padding or big_endian)
    return _STRUCTS["Column"](start, row_padding, width, point_step, datatype, big_endian, plain)


@functools.lru_cache(maxsize=16)
def label_set(labels: tuple[int, ...]) -> Any:
    return _STRUCTS["LabelSet"](count=len(labels), labels=labels)


def image_view(image: Image) -> Any:
    layout = image.step, image.width, image.height, *image.format, image.big_endian
    return _STRUCTS["Image"](address(image.data), *layout)
