"""Scans that are bare rows of floats. Nothing in such a file says how long a row is."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..core.errors import FrameError
from ..core.settings import Settings, setting
from ..frames import Cloud
from ..gpu.arrays import HostArray
from .point_columns import check_limit

_USUAL_WIDTHS = 3, 4, 5, 6, 8
_BLOCK, _BLOCKS = 120, 100  # a whole number of rows of each width; so many are looked at


@dataclass(frozen=True)
class BinSettings(Settings):
    columns: int = setting(
        0,
        "The numbers for each point of a .bin scan: x, y, z, intensity and any others; "
        "0: 4, or 5 in a .pcd.bin.",
        between=(0, 1000),
    )
    doubles: bool = setting(False, "The numbers of a .bin scan have 64 bits, and not 32.")


def read_bin(path: Path, usual_columns: int, settings: BinSettings) -> Cloud:
    columns, number = settings.columns or usual_columns, np.dtype("<f8" if settings.doubles else "<f4")
    if columns < 3:
        raise FrameError(f"columns must be at least 3, not {columns}")
    check_limit(path.stat().st_size // (columns * number.itemsize))
    data = path.read_bytes()
    values = np.frombuffer(data, number, len(data) // number.itemsize)
    remedy = "" if settings.columns else _other_layout(values, columns)
    if len(data) % (size := columns * number.itemsize):
        raise FrameError(f"its {len(data)} bytes are no whole number of {size}-byte points{remedy}")
    if remedy:
        raise FrameError(f"it does not look like a scan of {columns} floats a point{remedy}")
    names = ["x", "y", "z", "intensity", "ring", *(f"column_{place}" for place in range(5, columns))]
    return Cloud.from_array(values.view([(name, number) for name in names[:columns]]))


def _other_layout(values: HostArray, columns: int) -> str:
    """The remedy, if the numbers clearly speak for one."""
    blocks = values[: len(values) // _BLOCK * _BLOCK].reshape(-1, _BLOCK)
    if len(blocks) < 5:
        return ""
    sample = np.nan_to_num(blocks[:: max(len(blocks) // _BLOCKS, 1)], posinf=0, neginf=0).ravel()
    magnitudes = np.abs(sample)
    # Half of a double's bits make a float of any size.
    is_wild = (magnitudes > 1e12) | ((magnitudes > 0) & (magnitudes < 1e-12))
    if values.itemsize == 4 and is_wild[::2].mean() > 0.2 and is_wild[1::2].mean() < 0.02:
        return f"; for 64-bit numbers give --doubles, or to read it as it is, --columns {columns}"
    width = _width_by_steps(sample, columns)
    return f"; it seems to have {width}, so give --columns {width}" if width else ""


def _width_by_steps(sample: HostArray, columns: int) -> int | None:
    """With the right width, each number is most like the one above it."""
    ranks = np.searchsorted(np.sort(sample), sample)
    steps = {width: np.abs(ranks[width:] - ranks[:-width]).mean() for width in (*_USUAL_WIDTHS, columns)}
    return next(
        (width for width in _USUAL_WIDTHS if width % columns and steps[width] < 0.85 * steps[columns]), None
    )
