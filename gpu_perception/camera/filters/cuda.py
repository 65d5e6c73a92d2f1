"""The filters on the GPU. Each is a single kernel, so a graph would have no launches to save."""

import math

import numpy as np

from ...frames import Image
from ...frames.encodings import ENCODINGS
from ...frames.views import image_view
from ...gpu.arrays import Array, HostArray, address, empty, to_device, to_host, wait
from ...gpu.program import THREADS, Module

_TILE_WIDTH, _TILE_HEIGHT, _STRIP = 128, 16, 4  # as in sobel.cu


class CudaSobel:
    def __init__(self) -> None:
        self._module = Module("camera/filters/sobel.cu")

    def edges(self, image: Image, l2: bool, threshold: int) -> Array:
        resident, shape = image.start_upload(), (image.height, image.width)
        aligned = (address(resident.data) | resident.step | image.width) % 16 == 0
        if image.format == ENCODINGS["mono8"] and aligned and not (l2 or threshold):
            edges = empty(shape, np.uint8, image.on_device)  # its writes are wide enough to cross the bus
            blocks = math.ceil(image.width // 16 * math.ceil(image.height / _STRIP) / THREADS)
            self._module.run(
                "sobel_edges_of_mono8", image_view(resident), np.uint64(address(edges)), blocks=blocks
            )
            return edges
        return _deliver(
            self._by_tiles("sobel_edges", resident, empty(shape, np.uint8, device=True), l2, threshold), image
        )

    def gradients(self, image: Image) -> Array:
        resident, planes = image.start_upload(), empty((2, image.height, image.width), np.int16, device=True)
        return _deliver(self._by_tiles("sobel_gradients", resident, planes), image)

    def _by_tiles(self, kernel: str, image: Image, result: Array, *args: int) -> Array:
        tiles = math.ceil(image.width / _TILE_WIDTH) * math.ceil(image.height / _TILE_HEIGHT)
        self._module.launch(kernel, image_view(image), result, *args, blocks=tiles)
        return result


class CudaBrightness:
    def __init__(self) -> None:
        self._module = Module("camera/filters/brightness.cu")
        self._table: HostArray | None = None

    def look_up(self, image: Image, table: HostArray, kept_channel: int | None) -> Array:
        if table is not self._table:
            self._resident_table, self._table = to_device(table), table
        resident = image.start_upload()
        result = empty((image.rows, image.width, image.format.channels), table.dtype, device=True)
        kept = -1 if kept_channel is None else kept_channel
        kernel = f"look_up_{8 * table.itemsize}"
        self._module.launch(kernel, image_view(resident), image.rows, self._resident_table, kept, result)
        return _deliver(result, image)


def _deliver(result: Array, like: Image) -> Array:
    if not like.on_device:
        return to_host(result)
    # The input may belong to another library, which could reuse its memory as soon as we return.
    wait()
    return result
