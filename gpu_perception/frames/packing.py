"""Builds output clouds on whichever device the input is."""

import functools
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ..gpu.arrays import Array, HostArray, address, empty, library, start_upload, to_device
from ..gpu.source import structs
from .cloud import Cloud, Column
from .fields import Field
from .labels import UNDERGROUND
from .viewpoints import VIEWPOINT_FIELDS
from .views import column_view

if TYPE_CHECKING:
    from ..gpu.program import Module

SOURCE = "frames/packing.cu"
_FLOATS = "x", "y", "z", "intensity", *VIEWPOINT_FIELDS
_NO_COLOUR = 0x404040


def pack_points(
    cloud: Cloud,
    intensity: str | None,
    extras: Mapping[str, Array | Column | None],
    coloured_by: str,
    palette: HostArray,
) -> Cloud:
    """Every point as x, y, z, intensity, the `extras`, and its viewpoint if it has one.

    An extra is an array of 4-byte items, a column of labels, or None for label 0. The extra `rgb`
    becomes the palette's entry for the extra `coloured_by`, which wraps around; -1 is grey.
    """
    columns = {axis: cloud.column(axis) for axis in "xyz"} | {
        "intensity": cloud.column(intensity) if intensity and len(cloud) else None
    }
    dtypes: dict[str, Any] = dict.fromkeys(columns, np.float32)
    for name, values in extras.items():
        if values is None or isinstance(values, Column):
            columns[name], dtypes[name] = values, np.uint32
        else:
            columns[name], dtypes[name] = Column.of(values.view(np.uint32)), values.dtype
    for name in VIEWPOINT_FIELDS if cloud.layout.has_viewpoints else ():
        columns[name], dtypes[name] = cloud.column(name), np.float32

    pack = _pack_on_device if cloud.on_device else _pack_on_host
    names = list(columns)
    table = pack(columns, len(cloud), names.index("rgb"), names.index(coloured_by), palette)
    fields = [Field.of(name, 4 * i, dtype) for i, (name, dtype) in enumerate(dtypes.items())]
    return Cloud(table, fields, cloud.width, cloud.height, 4 * len(fields))


def select_points(cloud: Cloud, wanted: Array, labels: Array) -> Cloud:
    """The wanted points in one row, with all their fields and with `label`."""
    chosen = library(wanted).flatnonzero(wanted)
    label_offset = -(-cloud.point_size // 4) * 4
    select = _select_on_device if cloud.on_device else _select_on_host
    table = select(cloud, chosen, labels, label_offset + 4)
    fields = [field for field in cloud.fields if field.name != "label" and field.end <= cloud.point_size]
    fields.append(Field.of("label", label_offset, np.uint32))
    return Cloud(table, fields, len(chosen), 1, label_offset + 4, big_endian=cloud.big_endian)


@functools.cache
def prepare_packing(device: str) -> None:
    """Compile and load the GPU's side of all this now, which takes longer than several frames."""
    if device == "cpu":
        return
    cloud = Cloud.from_array(np.ones((2, 3), np.float32)).to_device()
    labels = to_device(np.ones(2, np.uint32))
    wanted = to_device(np.ones(2, bool))
    select_points(cloud, wanted & ~wanted & (labels != UNDERGROUND), labels)
    select_points(cloud, wanted, labels).to_host()


def _pack_on_host(
    columns: dict[str, Column | None], count: int, colour: int, key: int, palette: HostArray
) -> HostArray:
    table = np.zeros((count, len(columns)), np.uint32)
    for i, (name, column) in enumerate(columns.items()):
        if column:
            table[:, i] = column.floats().view(np.uint32) if name in _FLOATS else column.labels()
    table[:, colour] = np.where(table[:, key] == 2**32 - 1, _NO_COLOUR, palette[table[:, key] % len(palette)])
    return table


def _select_on_host(cloud: Cloud, chosen: HostArray, labels: HostArray, step: int) -> HostArray:
    table = np.zeros((len(chosen), step), np.uint8)
    if len(chosen):
        shape, strides = (cloud.height, cloud.width, cloud.point_size), (cloud.row_step, cloud.point_step, 1)
        points: HostArray = np.ndarray(shape, np.uint8, cloud.data, 0, strides)
        table[:, : cloud.point_size] = points[np.divmod(chosen, cloud.width)]
        table.view(">u4" if cloud.big_endian else "<u4")[:, -1] = labels[chosen]
    return table


def _pack_on_device(
    columns: dict[str, Column | None], count: int, colour: int, key: int, palette: HostArray
) -> Array:
    resident_palette = start_upload(palette)
    sources = structs(SOURCE)["Sources"](
        columns=tuple(map(column_view, columns.values())),
        is_float=tuple(name in _FLOATS for name in columns),
        column_count=len(columns),
        colour=colour,
        key=key,
        palette=address(resident_palette),
        palette_size=len(palette),
        no_colour=_NO_COLOUR,
    )
    table = empty((count, len(columns)), np.uint32, device=True)
    kernels().launch("pack_points", sources, count, table)
    return table


def _select_on_device(cloud: Cloud, chosen: Array, labels: Array, step: int) -> Array:
    table = empty((len(chosen), step), np.uint8, device=True)
    points = column_view(cloud.column("x")._replace(offset=0))
    kernels().launch("select_points", points, cloud.point_size, chosen, len(chosen), labels, table)
    return table


@functools.cache
def kernels() -> "Module":
    from ..gpu.program import Module

    return Module(SOURCE)
