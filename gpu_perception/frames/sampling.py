"""Reads a few points of a cloud, and leaves the others on the GPU."""

from collections.abc import Sequence

import numpy as np

from ..gpu.arrays import HostArray, address, empty, on_device
from ..gpu.source import structs
from .cloud import Column
from .fields import DTYPES


def sample(columns: Sequence[Column], points: HostArray) -> list[HostArray]:
    """Those points' values in up to four columns, each in its own type."""
    if not (len(points) and all(on_device(column.data) for column in columns)):
        return [column.take(points) for column in columns]
    from .packing import SOURCE, kernels
    from .views import column_view

    words = empty((1 + len(columns), len(points)), np.uint64, device=False)
    words[0], dtypes = points, [DTYPES[column.datatype] for column in columns]
    views, sizes = tuple(map(column_view, columns)), tuple(dtype.itemsize for dtype in dtypes)
    given = structs(SOURCE)["Sample"](views, sizes, len(columns), len(points), address(words))
    kernels().run("sample_points", given, blocks=8)
    return [row.view(dtype)[:: 8 // dtype.itemsize] for row, dtype in zip(words[1:], dtypes, strict=True)]
