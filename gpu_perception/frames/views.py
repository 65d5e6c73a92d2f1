"""Describes frames that are on the device to the kernels, as the structs of cloud.cuh and image.cuh."""

import functools
from typing import Any

from ..gpu.arrays import address
from ..gpu.source import structs
from .cloud import Cloud, Column
from .fields import DTYPES, PointLayout
from .image import Image
from .point_times import OVERRUN, PointTimes, time_column
from .transform import Transform
from .viewpoints import Viewpoints

_STRUCTS = structs("frames/point_times.cuh") | structs("frames/image.cuh")
_NO_COLUMN, _NO_VIEWPOINTS = _STRUCTS["Column"](), _STRUCTS["Viewpoints"]()


def column_view(column: Column | None) -> Any:
    if not column:
        return _NO_COLUMN
    data, offset, datatype, width, _, point_step, row_step, big_endian = column
    return _column(
        address(data) + offset, datatype, point_step, big_endian, *_rows(width, point_step, row_step)
    )


def cloud_view(cloud: Cloud, min_range: float, transform: Transform | None = None) -> Any:
    rows = _rows(cloud.width, cloud.point_step, cloud.row_step)
    x, y, z = _coordinates(address(cloud.data), cloud.layout, cloud.big_endian, *rows)
    tilt = (True, tuple(transform.rotation.ravel().tolist())) if transform else ()
    centre = tuple(viewpoints.centre.tolist()) if (viewpoints := cloud.viewpoints) else (0, 0, 0)
    return _STRUCTS["Cloud"](x, y, z, cloud.width * cloud.height, min_range, centre, *tilt)


def times_view(cloud: Cloud, times: PointTimes | None) -> Any:
    if not times:
        return _STRUCTS["PointTimes"]()
    values = column_view(time_column(cloud, times.field))
    return _STRUCTS["PointTimes"](values, times.first, 1 / (times.last - times.first), OVERRUN)


def viewpoints_view(viewpoints: Viewpoints | None, transform: Transform | None = None) -> Any:
    """Along the axes that `transform` leads to."""
    if not viewpoints:
        return _NO_VIEWPOINTS
    offsets = viewpoints.turned(transform).offsets
    return _STRUCTS["Viewpoints"](len(offsets), viewpoints.ends, tuple(offsets.ravel().tolist()))


def _rows(width: int, point_step: int, row_step: int) -> tuple[int, int]:
    """Their padding and, only if that makes it matter, their width: scans of any length then look alike."""
    padding = row_step - width * point_step
    return padding, width if padding else 0


@functools.lru_cache(maxsize=64)  # memory pools hand out the same few addresses
def _coordinates(data: int, layout: PointLayout, big_endian: bool, *rows: int) -> list[Any]:
    fields = map(layout.field, "xyz")
    return [_column(data + field.offset, field.datatype, layout.step, big_endian, *rows) for field in fields]


def _column(start: int, datatype: int, point_step: int, big_endian: bool, padding: int, width: int) -> Any:
    plain = not ((start | point_step) % DTYPES[datatype].itemsize or padding or big_endian)
    return _STRUCTS["Column"](start, padding, width, point_step, datatype, big_endian, plain)


@functools.lru_cache(maxsize=16)
def label_set(labels: tuple[int, ...]) -> Any:
    return _STRUCTS["LabelSet"](count=len(labels), labels=labels)


def image_view(image: Image) -> Any:
    layout = image.step, image.width, image.height, *image.format[:4], image.big_endian
    return _STRUCTS["Image"](address(image.data), *layout)
