"""The image encodings that can be read, by their names in sensor_msgs/image_encodings."""

import enum
from typing import Any, NamedTuple

import numpy as np


class Family(enum.IntEnum):
    """As in image.cuh."""

    GREY = 0
    COLOUR = 1
    YUV422 = 2
    YUV420 = 3
    BAYER = 4
    PAIRS = 5  # two channels of unknown meaning


class Encoding(NamedTuple):
    family: Family
    channels: int
    depth: int
    """Bytes in a sample."""
    order: int = 0
    """Where red is (COLOUR; BAYER, in its 2×2 block), luma (YUV422), or U (YUV420)."""
    kind: str = "u"
    """Of a sample, as NumPy has it: unsigned, signed or float."""

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(f"{self.kind}{self.depth}")

    @property
    def is_native(self) -> bool:
        """Whether the kernels read it. The others go through a value range first."""
        return self.kind == "u"


def _all() -> dict[str, Encoding]:
    table = {
        "yuv422": Encoding(Family.YUV422, 2, 1, order=1),
        "uyvy": Encoding(Family.YUV422, 2, 1, order=1),
        "yuv422_yuy2": Encoding(Family.YUV422, 2, 1, order=0),
        "yuyv": Encoding(Family.YUV422, 2, 1, order=0),
        "nv12": Encoding(Family.YUV420, 1, 1, order=0),
        "nv21": Encoding(Family.YUV420, 1, 1, order=1),
    }
    for bits, depth in ((8, 1), (16, 2)):
        table[f"mono{bits}"] = table[f"{bits}UC1"] = Encoding(Family.GREY, 1, depth)
        table[f"{bits}UC2"] = Encoding(Family.PAIRS, 2, depth)
        for name in ("bgr", "bgra", "rgb", "rgba"):
            table[f"{name}{bits}"] = Encoding(Family.COLOUR, len(name), depth, name.index("r"))
        table[f"{bits}UC3"], table[f"{bits}UC4"] = table[f"bgr{bits}"], table[f"bgra{bits}"]
        for name in ("rggb", "grbg", "gbrg", "bggr"):
            table[f"bayer_{name}{bits}"] = Encoding(Family.BAYER, 1, depth, name.index("r"))
    for bits, letter in (8, "S"), (16, "S"), (32, "S"), (32, "F"), (64, "F"):
        for channels in range(1, 5):
            like = table[f"8UC{channels}"]
            table[f"{bits}{letter}C{channels}"] = like._replace(
                depth=bits // 8, kind="f" if letter == "F" else "i"
            )
    return table


ENCODINGS = _all()


def in_eight_bits_name(encoding: Encoding) -> str:
    wanted = encoding._replace(depth=1, kind="u")
    return next(name for name, other in ENCODINGS.items() if other == wanted)
