"""Decodes the depth images of image_transport's compressedDepth."""

import struct

import numpy as np

from ..core.errors import FrameError
from ..gpu.arrays import HostArray
from .compressed import PNG, CompressedImage

_HEAD = struct.Struct("<4xff")  # how the inverse of a depth in metres was quantised


def decompress_depth(data: bytes, described: str) -> HostArray:
    """uint16 millimetres or float32 metres. `described` is CompressedImage's `format`."""
    if "rvl" in described:
        raise FrameError("compressedDepth in RVL cannot be read; set its publisher's format to png")
    has_head = not data.startswith(PNG)  # the transport compressed stores 16 bits as a bare PNG
    picture = data[_HEAD.size :] if has_head else data
    if not picture.startswith(PNG) or (image := CompressedImage(picture).decoded()).encoding != "mono16":
        raise FrameError(
            f"the compressed image ({described!r}) holds no depth; give its compressedDepth topic"
        )
    values = image.to_array()[..., 0]
    if not (has_head and described.startswith("32")):
        return values
    scale, offset = _HEAD.unpack_from(data)
    with np.errstate(all="ignore"):
        return np.where(values, np.float32(scale) / (values - np.float32(offset)), np.float32(np.nan))
