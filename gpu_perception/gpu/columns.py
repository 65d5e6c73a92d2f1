"""Several result arrays in one allocation."""

import math
from typing import Any

import numpy as np

from .arrays import Array, address, on_device


class ColumnLayout:
    """Columns that lie one behind the other, each given as (dtype, *the shape of one row).

    A kernel can fill such a block though only the device knows the number of rows.
    """

    def __init__(self, **columns: tuple[Any, ...]) -> None:
        self._columns = []
        self.row_size = 0
        for name, (dtype, *shape) in columns.items():
            self._columns.append((name, np.dtype(dtype), shape, self.row_size))
            self.row_size += np.dtype(dtype).itemsize * math.prod(shape)

    def addresses(self, block: Array) -> dict[str, int]:
        """Of the columns, if all rows of the block are used."""
        start, rows = address(block), len(block)
        return {name: start + rows * offset for name, _, _, offset in self._columns}

    def read(self, block: Array, rows: int) -> dict[str, Array]:
        """Views of the columns, in a block of bytes that was allocated for at least `rows`."""
        if on_device(block):  # CuPy's slices and reshapes would take longer than most kernels
            import cupy

            start = block.data
            return {
                name: cupy.ndarray((rows, *shape), dtype, start + rows * offset)
                for name, dtype, shape, offset in self._columns
            }
        return {
            name: np.ndarray((rows, *shape), dtype, block, rows * offset)
            for name, dtype, shape, offset in self._columns
        }

    def take(self, block: Array, rows: int) -> dict[str, Array]:
        """As `read`, but on the host from a copy, so that the pinned block can serve again."""
        return self.read(block if on_device(block) else block[:rows].copy(), rows)
