"""Scans that are plain tables: CSV, XYZ and NumPy's files."""

import io
import re
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import FrameError
from ..core.text_file import decode_text
from ..frames import Cloud
from ..gpu.arrays import HostArray
from .point_columns import check_limit, cloud_of_columns


def read_npy(path: Path) -> Cloud:
    table = np.load(path, mmap_mode="r")
    if table.dtype.names:
        check_limit(table.size)
        return cloud_of_columns([(name, table[name].ravel()) for name in table.dtype.names])
    if table.ndim not in (2, 3) or table.dtype.kind not in "iuf":
        raise FrameError(f"it must hold a row of numbers for each point, not {table.dtype} {table.shape}")
    check_limit(int(np.prod(table.shape[:-1])))
    return _of_table(table.reshape(-1, table.shape[-1]), [])


def read_text_table(path: Path) -> Cloud:
    """A first line may name the columns. Between semicolons or tabs, a comma is a decimal point."""
    with path.open("rb") as file:
        start = file.read(2**16)
    check_limit(int(0.9 * path.stat().st_size / len(start) * max(start.count(b"\n"), 1)))
    text = re.sub(
        r'(?m)\Asep=.\s|"|^[\s,;]*$', "", decode_text(path.read_bytes()).replace("\r", "\n")
    ).strip()
    first, _, rest = text.partition("\n")
    delimiter = next((one for one in ";\t," if one in first), None)
    names = [name.strip("/# ") for name in first.lstrip("/# ").split(delimiter)]
    has_names = "x" in map(str.lower, names)
    body = rest if has_names else text
    body, names = body if delimiter == "," else body.replace(",", "."), names if has_names else []
    if not body:
        raise FrameError("it has no rows")
    if delimiter in (",", ";"):  # pandas leaves a cell empty for NaN
        body = re.sub(f"(?m)(?<={delimiter})(?={delimiter}|$)|^(?={delimiter})", "nan", body)
    else:
        delimiter = None
    cells = zip(names, body.lstrip().partition("\n")[0].split(delimiter), strict=False)
    skipped = [i for i, (name, cell) in enumerate(cells) if _is_a_remark(name, cell)]
    converters: dict[int | str, Any] = dict.fromkeys(skipped, lambda _: 0)
    table = np.loadtxt(io.StringIO(body), delimiter=delimiter, ndmin=2, converters=converters)
    return _of_table(np.delete(table, skipped, 1), [name for i, name in enumerate(names) if i not in skipped])


def _is_a_remark(name: str, cell: str) -> bool:
    """A column without a name, or with text such as a date."""
    try:
        float(cell)
    except ValueError:
        return name.lower() not in ("x", "y", "z")
    return not name


def _of_table(table: HostArray, names: list[str]) -> Cloud:
    """Without names, the fourth column is the intensity, unless there are three more, as of a colour."""
    count = table.shape[1]
    if count < 3 or count > 64 or (names and len(names) != count):
        raise FrameError(f"its rows have {count} numbers, for {', '.join(names) or 'x, y, z and a few more'}")
    names = names or ["x", "y", "z", "intensity"][: 3 if count == 6 else count]
    return cloud_of_columns(list(zip(names, table.T.astype(np.float32), strict=False)))
