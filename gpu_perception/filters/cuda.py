"""The filters on the GPU. Each is a single kernel, so a graph would have no launches to save."""

import cupy
import numpy as np

from ..frames import Image
from ..frames.views import image_view
from ..gpu.arrays import Array, HostArray, empty, to_device, to_host
from ..gpu.program import Module

_TILE_WIDTH, _TILE_HEIGHT = 128, 16  # as in sobel.cu


class CudaSobel:
    def __init__(self) -> None:
        self._module = Module("filters/sobel.cu")

    def edges(self, image: Image, l2: bool, threshold: int) -> Array:
        edges = empty((image.height, image.width), np.uint8, device=True)
        return self._run("sobel_edges", image, edges, l2, threshold)

    def gradients(self, image: Image) -> Array:
        return self._run(
            "sobel_gradients", image, empty((2, image.height, image.width), np.int16, device=True)
        )

    def _run(self, kernel: str, image: Image, result: Array, *args: int) -> Array:
        resident = image.to_device()
        tiles = -(-image.width // _TILE_WIDTH) * -(-image.height // _TILE_HEIGHT)
        self._module.launch(kernel, image_view(resident), result, *args, blocks=tiles)
        return _deliver(result, image)


class CudaBrightness:
    def __init__(self) -> None:
        self._module = Module("filters/brightness.cu")
        self._table: HostArray | None = None

    def look_up(self, image: Image, table: HostArray, kept_channel: int | None) -> Array:
        if table is not self._table:
            self._resident_table, self._table = to_device(table), table
        resident = image.to_device()
        result = empty((image.rows, image.width, image.format.channels), table.dtype, device=True)
        kept = -1 if kept_channel is None else kept_channel
        kernel = f"look_up_{8 * table.itemsize}"
        self._module.launch(kernel, image_view(resident), image.rows, self._resident_table, kept, result)
        return _deliver(result, image)


def _deliver(result: Array, like: Image) -> Array:
    if not like.on_device:
        return to_host(result)
    # The input may belong to another library, which could reuse its memory as soon as we return.
    cupy.cuda.get_current_stream().synchronize()
    return result
