"""PCD files, read as leniently as PCL reads them."""

import io
import re
import struct
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import lzf
import numpy as np

from ..core.errors import FrameError
from ..frames import Cloud
from ..frames.cloud import MAX_POINTS
from ..frames.fields import CODES, DTYPES
from ..gpu.arrays import HostArray
from .point_columns import cloud_of_columns

_PADDING = "_"
_LARGEST_POINT = 2**16 - 1
_HIGHEST_LZF_RATIO = 88


class _Field(NamedTuple):
    name: str
    dtype: np.dtype[Any]
    length: int

    @property
    def size(self) -> int:
        return self.dtype.itemsize * self.length


def read_pcd(path: Path) -> Cloud:
    with path.open("rb") as file:
        data = file.read(2**20)
    if not (last := re.search(rb"(?im)^[ \t]*DATA[ \t]+(\w+).*\n?", data)):
        raise FrameError("it is not a whole PCD file: it has no line DATA")
    lines = map(str.split, str(data[: last.end()], "utf-8-sig", "replace").splitlines())
    header = {words[0].upper(): words[1:] for words in lines if words}
    fields, (width, height) = _fields(header), _size(header)
    readers = {b"ascii": _read_text, b"binary": _read_rows, b"binary_compressed": _read_planes}
    if not (read := readers.get(last[1].lower())):
        raise FrameError(
            f"its header's DATA must be ascii, binary or binary_compressed, not {last[1].decode()}"
        )
    count = width * height
    columns = read(path.read_bytes()[last.end() :], fields, count) if count else _read_rows(b"", fields, 0)
    return cloud_of_columns(
        [(field.name, values) for field, values in columns if field.name != _PADDING], height
    )


def encode_pcd(cloud: Cloud) -> bytes:
    """Binary, of a packed cloud on the host."""
    # PCL and the viewers know rgb only as a float, with the same bits.
    types = [np.dtype("f4") if field.name == "rgb" else DTYPES[field.datatype] for field in cloud.fields]
    header = {
        "VERSION": [0.7],
        "FIELDS": [field.name for field in cloud.fields],
        "SIZE": [dtype.itemsize for dtype in types],
        "TYPE": [dtype.kind.upper() for dtype in types],
        "COUNT": [1] * len(types),
        "WIDTH": [cloud.width],
        "HEIGHT": [cloud.height],
        "VIEWPOINT": [0, 0, 0, 1, 0, 0, 0],
        "POINTS": [len(cloud)],
        "DATA": ["binary"],
    }
    lines = (f"{key} {' '.join(map(str, values))}\n" for key, values in header.items())  # type: ignore[call-overload]
    return "".join(lines).encode() + cloud.data.tobytes()


def _fields(header: dict[str, list[str]]) -> list[_Field]:
    names = header.get("FIELDS") or header.get("COLUMNS") or []
    sizes, lengths = _numbers(header, "SIZE", [4] * len(names)), _numbers(header, "COUNT", [1] * len(names))
    kinds = header.get("TYPE", ["F"] * len(names))
    if not len(names) == len(sizes) == len(kinds) == len(lengths) > 0:
        raise FrameError("its header's FIELDS, SIZE, TYPE and COUNT must have one entry for each field")
    fields = []
    for name, size, kind, length in zip(names, sizes, kinds, lengths, strict=True):
        code = f"{kind[0].lower().replace('b', 'u')}{size}"
        if code not in (dtype.str[1:] for dtype in CODES):
            raise FrameError(f"its field {name!r} has the unknown TYPE {kind} of SIZE {size}")
        fields += [_Field(name, np.dtype(f"<{code}"), length)] if length > 0 else []
    if not 0 < (size := sum(field.size for field in fields)) <= _LARGEST_POINT:
        raise FrameError(
            f"its header's COUNT makes a point {size:,} bytes long; the limit is {_LARGEST_POINT:,}"
        )
    return fields


def _size(header: dict[str, list[str]]) -> tuple[int, int]:
    """A header whose WIDTH and HEIGHT do not give its POINTS has one row."""
    width, height = _numbers(header, "WIDTH", [0])[0], _numbers(header, "HEIGHT", [1])[0]
    count = _numbers(header, "POINTS", [width * height])[0]
    if not 0 <= count <= MAX_POINTS or not header.keys() & {"WIDTH", "POINTS"}:
        raise FrameError(f"its header's POINTS must be from 0 to {MAX_POINTS:,}")
    return (width, height) if width * height == count and min(width, height) > 0 else (count, 1)


def _numbers(header: dict[str, list[str]], key: str, default: list[int]) -> list[int]:
    try:
        return [int(float(word)) for word in header.get(key, ())] or default
    except (ValueError, OverflowError):
        raise FrameError(
            f"its header's {key} must be whole numbers, not {' '.join(header[key])[:80]}"
        ) from None


def _read_rows(body: bytes, fields: list[_Field], count: int) -> list[tuple[_Field, HostArray]]:
    row = np.dtype([(str(place), field.dtype, (field.length,)) for place, field in enumerate(fields)])
    _check_count(min(len(body) // row.itemsize, count), count)
    rows = np.frombuffer(body, row, count)
    return [(field, rows[str(place)][:, 0]) for place, field in enumerate(fields)]


def _read_planes(body: bytes, fields: list[_Field], count: int) -> list[tuple[_Field, HostArray]]:
    """Each field for all points, one behind the other, without padding."""
    fields = [field for field in fields if field.name != _PADDING]
    packed, size = struct.unpack("<II", body[:8].ljust(8, b"\xff"))
    if len(body) < 8 + packed or size > _HIGHEST_LZF_RATIO * packed:
        raise FrameError("it is not a whole PCD file: its compressed data is cut short or damaged")
    try:
        planes = lzf.decompress(body[8 : 8 + packed], size) or b""
    except ValueError:
        raise FrameError("it is not a whole PCD file: its compressed data is damaged") from None
    _check_count(min(len(planes) // max(sum(field.size for field in fields), 1), count), count)
    columns, offset = [], 0
    for field in fields:
        columns.append(
            (field, np.frombuffer(planes, field.dtype, count * field.length, offset)[:: field.length])
        )
        offset += count * field.size
    return columns


def _read_text(body: bytes, fields: list[_Field], count: int) -> list[tuple[_Field, HostArray]]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of no lines, which the count shows
            text = re.sub(rb"(?i)(?<=nan)\(\w*\)", b"", body).decode("latin-1")  # Windows writes -nan(ind)
            table = np.loadtxt(io.StringIO(text, None), ndmin=2)
    except ValueError as error:
        raise FrameError(f"it is not a whole PCD file: {str(error).partition(';')[0]}") from None
    _check_count(len(table), count)
    if table.shape[1] != (needed := sum(field.length for field in fields)):
        raise FrameError(f"its lines have {table.shape[1]} numbers, but its header says {needed}")
    starts = np.cumsum([0, *(field.length for field in fields)])
    with np.errstate(invalid="ignore", over="ignore"):
        return [
            (field, table[:, start].astype(field.dtype)) for field, start in zip(fields, starts, strict=False)
        ]


def _check_count(found: int, count: int) -> None:
    if found != count:
        raise FrameError(f"it holds {found:,} points, but its header says {count:,}")
