"""Where a part of the picture lies within the network's input. job.cuh has the same structs."""

import functools
from typing import NamedTuple

from ...core.errors import ModelError
from ...inference.network import Shape
from .types import SUPPORTED


class Window(NamedTuple):
    """In pixels of the upright picture."""

    left: int
    top: int
    width: int
    height: int


class Placement(NamedTuple):
    """How a model was trained to see pictures. The default is Ultralytics'."""

    mode: str = "centre"
    """Or "corner", the top left one; or "stretch", over the whole input."""
    padding: int = 114


class Letterbox(NamedTuple):
    ratio_x: float
    ratio_y: float
    width: int
    height: int
    left: int
    top: int
    padding: int

    @classmethod
    @functools.lru_cache(maxsize=64)
    def fit(
        cls, width: int, height: int, input_width: int, input_height: int, placement: Placement
    ) -> "Letterbox":
        mode, padding = placement
        if mode == "stretch":
            return cls(input_width / width, input_height / height, input_width, input_height, 0, 0, padding)
        ratio = min(input_width / width, input_height / height)
        if mode == "corner":  # those models' own code rounds down
            width, height = (max(int(side * ratio + 1e-6), 1) for side in (width, height))
            return cls(ratio, ratio, width, height, 0, 0, padding)
        width, height = max(round(width * ratio), 1), max(round(height * ratio), 1)
        left, top = (input_width - width) // 2, (input_height - height) // 2
        return cls(ratio, ratio, width, height, left, top, padding)


def fit_input(declared: Shape, asked: Shape, usual: Shape) -> Shape:
    """The shape to run with. Dynamic axes get the size that was asked for, else the usual one, else 640."""
    if len(declared) != 4 or declared[0] not in (1, -1) or declared[1] not in (3, -1):
        raise ModelError(f"expected the input [1, 3, height, width], found {list(declared)}. {SUPPORTED}")
    wanted = asked or usual or (640,)
    height, width = (
        side if side > 0 else given for side, given in zip(declared[2:], (wanted[0], wanted[-1]), strict=True)
    )
    if asked and (height, width) != (wanted[0], wanted[-1]):
        raise ModelError(
            f"its input is fixed at {list(declared[2:])}, so input_size cannot be {list(wanted)}"
        )
    return 1, 3, height, width
