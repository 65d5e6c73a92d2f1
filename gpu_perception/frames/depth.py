"""Depth images."""

from typing import Any

from ..core.errors import FrameError
from ..gpu.arrays import Array, as_array


def as_depth(depth: Any) -> Array:
    depth = as_array(depth, "depth")
    if depth.ndim != 2 or not depth.size or not (depth.dtype.kind == "f" or depth.dtype.str[1:] == "u2"):
        raise FrameError(
            f"depth must be (h, w) uint16 millimetres or float metres, not {depth.dtype} {depth.shape}"
        )
    return depth
