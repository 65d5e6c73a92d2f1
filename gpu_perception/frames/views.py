"""Describes frames that are on the device to the kernels, as the structs of cloud.cuh and image.cuh."""

from collections.abc import Sequence
from typing import Any

from ..gpu.arrays import address
from ..gpu.source import structs
from .cloud import DTYPES, Cloud, Column
from .image import Image

_STRUCTS = structs("frames/cloud.cuh") | structs("frames/image.cuh")


def column_view(column: Column | None) -> Any:
    if column is None:
        return _STRUCTS["Column"]()
    start = address(column.data) + column.offset
    row_padding = column.row_step - column.width * column.point_step
    misaligned = (start | column.point_step) % DTYPES[column.datatype].itemsize
    return _STRUCTS["Column"](
        data=start,
        row_padding=row_padding,
        width=column.width,
        point_step=column.point_step,
        datatype=column.datatype,
        big_endian=column.big_endian,
        plain=not (misaligned or row_padding or column.big_endian),
    )


def cloud_view(cloud: Cloud, min_range: float) -> Any:
    x, y, z = (column_view(cloud.column(axis)) for axis in "xyz")
    return _STRUCTS["Cloud"](x=x, y=y, z=z, count=len(cloud), min_range=min_range)


def label_set(labels: Sequence[int]) -> Any:
    return _STRUCTS["LabelSet"](count=len(labels), labels=tuple(labels))


def image_view(image: Image) -> Any:
    return _STRUCTS["Image"](
        data=address(image.data),
        step=image.step,
        width=image.width,
        height=image.height,
        big_endian=image.big_endian,
        **image.format._asdict(),
    )
