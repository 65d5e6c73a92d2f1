"""The image encodings that the kernels read, by their names in sensor_msgs/image_encodings."""

import enum
from typing import NamedTuple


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
    return table


ENCODINGS = _all()
