"""The fields of a point."""

import functools
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ..core.errors import FrameError
from .viewpoints import VIEWPOINT_FIELDS

INTENSITY_NAMES = ("intensity", "i", "intensities", "reflectivity", "reflectance", "remission", "signal")

DTYPES: dict[int, np.dtype[Any]] = {
    code: np.dtype(name)
    for code, name in enumerate(("i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8", "i8", "u8"), start=1)
}
"""By the datatype codes of sensor_msgs/PointField."""

CODES = {dtype: code for code, dtype in DTYPES.items()}
_BOOL = 11


class Field(NamedTuple):
    """As sensor_msgs/PointField; `length` is its `count`."""

    name: str
    offset: int
    datatype: int = 7
    length: int = 1

    @classmethod
    def of(cls, name: str, offset: int, dtype: DTypeLike) -> "Field":
        return cls(name, offset, CODES[np.dtype(dtype).newbyteorder("=")])

    @property
    def end(self) -> int:
        """The offset behind the field. An unknown datatype counts as a byte."""
        size = DTYPES[self.datatype].itemsize if self.datatype in DTYPES else 1
        return self.offset + size * max(self.length, 1)


XYZ = (Field("x", 0), Field("y", 4), Field("z", 8))


class PointLayout:
    """A field is checked when it is first used, so that a faulty one that nothing reads does no harm."""

    def __init__(self, fields: Iterable[tuple[Any, ...]], step: int) -> None:
        self.fields, self.step = tuple(Field(*field) for field in fields), step
        self.names = [field.name for field in self.fields]
        self.size = min(max((field.end for field in self.fields), default=0), step)
        lowered = {name.lower(): name for name in self.names}
        self.intensity_name = next((lowered[name] for name in INTENSITY_NAMES if name in lowered), None)
        self.has_viewpoints = all(name in self.names for name in VIEWPOINT_FIELDS)
        self._checked: dict[str, Field] = {}

    def field(self, name: str) -> Field:
        if name not in self._checked:
            self._checked[name] = self._check(name)
        return self._checked[name]

    def check_coordinates(self) -> None:
        for axis in "xyz":
            self.field(axis)

    def is_sound(self) -> bool:
        try:
            return all(self.field(name) for name in (*"xyz", *self.names))
        except FrameError:
            return False

    def _check(self, name: str) -> Field:
        if self.names.count(name) != 1:
            raise FrameError(f"the cloud needs exactly one field {name!r}; its fields are {self.names}")
        field = self.fields[self.names.index(name)]
        if field.datatype == _BOOL:
            field = field._replace(datatype=CODES[np.dtype(np.uint8)])
        if field.datatype not in DTYPES:
            raise FrameError(f"field {name!r} has the unknown datatype {field.datatype}")
        if self.step >= 2**16:
            raise FrameError(f"point_step must be below {2**16}, not {self.step}")
        if field.offset < 0 or field.end > self.step:
            raise FrameError(
                f"field {name!r} (offset {field.offset}, count {field.length}) "
                f"does not fit in point_step {self.step}"
            )
        return field


point_layout = functools.lru_cache(maxsize=64)(PointLayout)
"""A sensor sends the same layout with every frame."""
