"""Where a source image lies within the network's input."""

import functools
from typing import NamedTuple

PADDING = 114


class Letterbox(NamedTuple):
    """As Ultralytics places it. `Letterbox` in job.cuh has the same members."""

    ratio: float
    width: int
    height: int
    left: int
    top: int

    @classmethod
    @functools.lru_cache(maxsize=16)
    def fit(cls, width: int, height: int, input_width: int, input_height: int) -> "Letterbox":
        ratio = min(input_width / width, input_height / height)
        width, height = max(round(width * ratio), 1), max(round(height * ratio), 1)
        return cls(ratio, width, height, (input_width - width) // 2, (input_height - height) // 2)
