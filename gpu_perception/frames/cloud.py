"""A point cloud in the layout that its driver chose."""

import functools
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from ..core.errors import FrameError
from ..gpu.arrays import (
    Array,
    HostArray,
    as_array,
    as_bytes,
    bytes_of,
    on_device,
    start_upload,
    to_host,
)
from .fields import CODES, DTYPES, XYZ, Field, point_layout
from .frame import Frame
from .transform import Transform
from .viewpoints import VIEWPOINT_FIELDS, Viewpoints

MAX_POINTS = 2**24


class Column(NamedTuple):
    """Where to find one number for each point."""

    data: Array
    offset: int
    datatype: int
    width: int
    height: int
    point_step: int
    row_step: int
    big_endian: bool

    @classmethod
    def of(cls, values: Array) -> "Column":
        """The items of a one-dimensional array."""
        values = _with_readable_type(values)
        step = values.itemsize
        return cls(bytes_of(values), 0, CODES[values.dtype], len(values), 1, step, values.nbytes, False)

    def floats(self) -> HostArray:
        with np.errstate(over="ignore", invalid="ignore"):
            return self.values().astype(np.float32)

    def labels(self) -> HostArray:
        """As uint32; what does not fit is clamped, and NaN is 0."""
        values = self.values()
        if values.dtype.kind != "u" or values.itemsize > 4:
            with np.errstate(invalid="ignore"):
                values = np.nan_to_num(values.astype(np.float64)).clip(0, 2**32 - 1)
        return values.astype(np.uint32)

    def values(self) -> HostArray:
        """In their own type."""
        return self.view().reshape(-1)

    def take(self, points: HostArray) -> HostArray:
        """Those points' values; see sampling.py for a column on the GPU."""
        rows, columns = np.divmod(points, self.width) if self.height > 1 else (0, points)
        return self.view()[rows, columns] if len(points) else self.values()[:0]

    @property
    def dtype(self) -> np.dtype[Any]:
        return DTYPES[self.datatype].newbyteorder(">" if self.big_endian else "<")

    def view(self) -> HostArray:
        """(height, width). On the host, it shares the cloud's memory."""
        if not self.width * self.height:
            return np.empty((self.height, self.width), self.dtype)
        strides = (self.row_step, self.point_step)
        return np.ndarray((self.height, self.width), self.dtype, to_host(self.data), self.offset, strides)


class Cloud(Frame):
    """Bytes and layout as in sensor_msgs/PointCloud2, checked against each other. `data` is not copied."""

    _viewpoints: Viewpoints | None = None

    def __init__(
        self,
        data: Any,
        fields: Iterable[Field],
        width: int,
        height: int,
        point_step: int,
        row_step: int | None = None,
        big_endian: bool = False,
    ) -> None:
        self.layout = point_layout(tuple(map(tuple, fields)), int(point_step))
        self.width, self.height = int(width), int(height)
        self.big_endian = bool(big_endian)
        if min(self.width, self.height) < 0 or self.width * self.height > MAX_POINTS:
            raise FrameError(f"a cloud holds 0 to {MAX_POINTS:,} points, not {width} × {height}")
        if not len(self) and not self.layout.is_sound():
            self.layout = point_layout(XYZ, 12)
        self.fields, self.point_step = self.layout.fields, self.layout.step
        # Drivers of unorganised clouds often leave row_step unset, and one row does not need it.
        tight = row_step is None or self.height <= 1 or not len(self)
        self.row_step = self.width * self.point_step if tight else int(row_step or 0)
        self.data = self._used_bytes(as_bytes(data))

    @classmethod
    def from_array(cls, points: Any) -> "Cloud":
        """From an (n, 3) or (n, 4) array of x, y, z and intensity, or a NumPy array with named fields."""
        points = as_array(points, "points")
        if points.dtype.names:
            return cls._from_records(points)
        if points.ndim != 2 or points.shape[1] not in (3, 4):
            raise FrameError(f"points must have the shape (n, 3) or (n, 4), not {points.shape}")
        if points.dtype.kind not in "fiu":
            raise FrameError(f"points must be real numbers, not {points.dtype}")
        if len(points) > MAX_POINTS:
            raise FrameError(f"a cloud holds 0 to {MAX_POINTS:,} points, not {len(points):,}")
        points = _with_readable_type(points)
        (count, columns), (data, step) = points.shape, _rows(points)
        return _one_row(points.dtype, columns, step)._with(data=data, width=count, row_step=count * step)

    @classmethod
    def _from_records(cls, records: HostArray) -> "Cloud":
        if records.ndim not in (1, 2):
            raise FrameError(f"points with named fields must have one or two axes, not {records.ndim}")
        if not records.dtype.isnative:
            records = records.astype(records.dtype.newbyteorder("="))
        height, width = records.shape if records.ndim == 2 else (1, len(records))
        return cls(records, _record_fields(records.dtype), width, height, records.itemsize)

    def __len__(self) -> int:
        return self.width * self.height

    @property
    def point_size(self) -> int:
        """The bytes of a point, less the padding behind its last field."""
        return self.layout.size

    @property
    def intensity_name(self) -> str | None:
        """The field that holds intensity, going by the names that drivers use."""
        return self.layout.intensity_name

    def has(self, name: str) -> bool:
        return name in self.layout.names

    def column(self, name: str) -> Column:
        field = self.layout.field(name)
        layout = (self.width, self.height, self.point_step, self.row_step, self.big_endian)
        return Column(self.data, field.offset, field.datatype, *layout)

    def xyz(self) -> HostArray:
        """The coordinates as a float32 (3, n) array on the host."""
        host = self.to_host()
        return np.stack([host.column(axis).floats() for axis in "xyz"])

    @property
    def viewpoints(self) -> Viewpoints | None:
        """Of a merged cloud. Any other is in its sensor's frame."""
        if not self._viewpoints and self.layout.has_viewpoints:
            host = self.readable()
            self._viewpoints = Viewpoints.find([host.column(name).values() for name in VIEWPOINT_FIELDS])
        return self._viewpoints

    def seen_from(self, viewpoints: Viewpoints | None) -> "Cloud":
        """For whoever wrote its viewpoints, to spare the search for them."""
        return self._with(_viewpoints=viewpoints)

    def xyz_from_sensor(self) -> HostArray:
        """As `xyz`, but in a merged cloud from the centre of its sensors. Kernels read points so."""
        xyz = self.xyz()
        if viewpoints := self.viewpoints:
            with np.errstate(over="ignore"):
                xyz -= viewpoints.centre[:, None]
        return xyz

    def transform_from_sensor(self, transform: Transform | None) -> Transform | None:
        """A transform from the cloud's frame, as it applies to `xyz_from_sensor`."""
        return viewpoints.from_centre(transform) if (viewpoints := self.viewpoints) else transform

    def _used_bytes(self, data: Array) -> Array:
        self.layout.check_coordinates()
        if self.row_step < self.width * self.point_step:
            raise FrameError(
                f"row_step {self.row_step} is less than width {self.width} × point_step {self.point_step}"
            )
        last_point = (self.height - 1) * self.row_step + (self.width - 1) * self.point_step
        needed = last_point + self.point_size if len(self) else 0
        if data.size < needed:
            raise FrameError(
                f"the cloud's data has {data.size} bytes, but {self.width} × {self.height} points with "
                f"point_step {self.point_step} and row_step {self.row_step} need {needed}"
            )
        return data[:needed] if data.size > needed else data


def column_for(cloud: Cloud, field: str, given: Any, kind: str) -> Column | None:
    """The values that were given for each point, or else the cloud's own, if it has that field."""
    if given is None:
        return cloud.column(field) if cloud.has(field) else None
    name = f"{field}s"
    values = as_array(given, name)
    if values.shape != (len(cloud),):
        raise FrameError(f"{name} must have the shape ({len(cloud)},), one a point, not {values.shape}")
    if values.dtype.kind not in "iuf":
        raise FrameError(f"{name} must be {kind}, not {values.dtype}")
    return Column.of(values)


def beside(column: Column | None, cloud: Cloud, resident: Cloud) -> Column | None:
    """On the GPU, as `resident` is. A field of the cloud has been uploaded with it."""
    if not column:
        return None
    return column._replace(data=resident.data if column.data is cloud.data else start_upload(column.data))


def as_cloud(points: Any) -> Cloud:
    return points if isinstance(points, Cloud) else Cloud.from_array(points)


def valid_points(xyz: HostArray, min_range: float) -> HostArray:
    """Which points of a (3, n) array are finite and at least `min_range` away."""
    return np.isfinite(xyz).all(axis=0) & (squared_length(xyz) >= np.float32(min_range) ** 2)


def squared_length(xyz: HostArray) -> HostArray:
    """(x² + y²) + z², in the order that the kernels and PCL use."""
    with np.errstate(over="ignore", invalid="ignore"):
        return (xyz[0] * xyz[0] + xyz[1] * xyz[1]) + xyz[2] * xyz[2]


@functools.cache
def _one_row(dtype: np.dtype[Any], columns: int, step: int) -> Cloud:
    """The pattern for any matrix of this kind, so that its layout is checked only once."""
    names = ("x", "y", "z", "intensity")[:columns]
    fields = [Field.of(name, i * dtype.itemsize, dtype) for i, name in enumerate(names)]
    return Cloud(bytes(step), fields, 1, 1, step)


@functools.lru_cache(maxsize=64)
def _record_fields(dtype: np.dtype[Any]) -> list[Field]:
    return [Field.of(name, at[1], at[0]) for name, at in (dtype.fields or {}).items() if at[0] in CODES]


def _with_readable_type(values: Array) -> Array:
    if values.dtype in CODES:
        return values
    native = values.dtype.newbyteorder("=")
    return values.astype(native if native in CODES else np.float32)


def _rows(points: Array) -> tuple[Array, int]:
    """The bytes of a matrix and its row step. The common `scan[:, :3]` is not copied."""
    size, step = points.shape[1] * points.itemsize, points.strides[0]
    if (
        size < step <= 2 * size
        and points.strides[1] == points.itemsize
        and len(points)
        and not on_device(points)
    ):
        span = (len(points) - 1) * step + size
        return np.lib.stride_tricks.as_strided(points[0].view(np.uint8), (span,), (1,)), step
    return bytes_of(points), size
