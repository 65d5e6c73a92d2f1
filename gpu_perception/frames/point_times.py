"""When each point of a scan was taken. Drivers differ in the field, its unit and its zero."""

import functools
import math
from typing import NamedTuple

import numpy as np

from ..gpu.arrays import HostArray
from .cloud import Cloud, Column
from .fields import CODES, DTYPES
from .sampling import sample

TIME_FIELDS = "t", "time", "timestamp", "time_stamp", "offset_time"

OVERRUN = 0.25  # the share of a sweep by which a point's time may lie outside it

_SAMPLES = 150
_UNITS = 1, 1e-3, 1e-6, 1e-9
_LONGEST_SWEEP = 0.9  # seconds; the shortest is a thousandth of this, so only one unit fits


class PointTimes(NamedTuple):
    """By a sample of the points, so a few may lie just outside."""

    field: str
    first: float
    last: float
    """Its least and greatest value,"""
    start: float
    end: float
    """and these as seconds from the cloud's stamp."""
    on_another_clock: bool
    """If so, the stamp is taken to be the start."""

    @property
    def middle(self) -> float:
        return (self.start + self.end) / 2

    @property
    def duration(self) -> float:
        return self.end - self.start

    def shares(self, values: HostArray) -> HostArray:
        """How far through the sweep each of the field's values is. A wrong one counts as just outside it."""
        values = values.astype(np.float64 if values.itemsize == 8 else np.float32)
        with np.errstate(over="ignore", invalid="ignore"):
            ticks = (values - values.dtype.type(self.first)).astype(np.float32)
            return np.fmin(np.fmax(ticks * np.float32(1 / (self.last - self.first)), -OVERRUN), 1 + OVERRUN)


def time_column(cloud: Cloud, field: str) -> Column:
    """A uint32 is read as signed, since a time just before the stamp wraps around."""
    column = cloud.column(field)
    return (
        column._replace(datatype=CODES[np.dtype(np.int32)])
        if DTYPES[column.datatype] == np.uint32
        else column
    )


def point_times(cloud: Cloud, stamp: float) -> PointTimes | None:
    """None if the cloud tells no times apart. `stamp` is in seconds."""
    field = next((name for name in cloud.layout.names if name.lower() in TIME_FIELDS), None)
    if not field:
        return None
    (values,) = sample([time_column(cloud.nearest_copy(), field)], _spread(len(cloud)))
    if not (sound := _sound(values)):
        return None
    first, last = float(sound[0]), float(sound[-1])
    is_nanoseconds = values.dtype.kind in "iu" and field.lower() in ("t", "offset_time")
    possible_units = (1e-9,) if is_nanoseconds else _UNITS
    units = [unit for unit in possible_units if (last - first) * unit < _LONGEST_SWEEP]
    is_too_coarse = values.dtype.kind == "f" and last - first < 16 * abs(last) * float(
        np.finfo(values.dtype).eps
    )
    if first == last or is_too_coarse or not units:
        return None
    start, duration = first * units[0], (last - first) * units[0]
    start = min(start, start - stamp, key=lambda start: abs(start + duration / 2))  # relative or absolute
    on_another_clock = abs(start + duration / 2) > _LONGEST_SWEEP
    if on_another_clock:
        start = 0
    return PointTimes(field, first, last, start, start + duration, on_another_clock)


def _sound(times: HostArray) -> list[float]:
    """Without zeros, which drivers give to rays that had no return, and without times far from the rest."""
    values = sorted(value for value in times.tolist() if 0 < abs(value) < math.inf)
    if not values:
        return []
    low, high = values[len(values) // 8], values[-1 - len(values) // 8]
    return [value for value in values if low - (high - low) <= value <= high + (high - low)]


@functools.lru_cache(maxsize=16)
def _spread(count: int) -> HostArray:
    """By steps of the golden ratio, since even ones could all fall into one column of an organised cloud."""
    if count <= _SAMPLES:
        return np.arange(count)
    return np.append(np.arange(_SAMPLES) * 0.6180339887 % 1 * count, count - 1).astype(np.intp)
