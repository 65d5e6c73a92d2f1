"""Scans as files, and SemanticKITTI's .label."""

import io
import re
from pathlib import Path

import numpy as np

from ..core.errors import FrameError, describe
from ..frames import Cloud
from ..gpu.arrays import HostArray
from .bin_scans import BinSettings, read_bin
from .pcd import read_pcd
from .point_columns import check_limit, cloud_of_columns
from .table_scans import read_npy, read_text_table

SUFFIXES = (".bin", ".pcd"), (".ply", ".las", ".laz"), (".xyz", ".npy"), (".csv",)
"""In a folder, only the first kind that it has counts. The others are then maps, poses or results."""

_USUAL_BIN = BinSettings()
_LAS_RECORD_HEAD = 54  # bytes


def read_scan(path: Path, settings: BinSettings = _USUAL_BIN) -> Cloud:
    name, suffix = path.name.lower(), path.suffix.lower()
    if not path.stat().st_size:
        raise FrameError("it is empty")
    readers = {".pcd": read_pcd, ".ply": _read_ply, ".las": _read_las, ".laz": _read_las, ".npy": read_npy}
    try:
        if suffix == ".bin":
            return read_bin(path, 5 if name.endswith(".pcd.bin") else 4, settings)
        return readers.get(suffix, read_text_table)(path)
    except (FrameError, OSError):
        raise
    except MemoryError:
        raise FrameError("it is larger than the free memory") from None
    except Exception as error:  # a damaged file can fail anywhere in the libraries
        raise FrameError(f"it is not a whole {suffix[1:].upper()} file: {describe(error)}") from None


def read_labels(path: Path) -> HostArray:
    """The class of each point."""
    data = path.read_bytes()
    if len(data) % 4:
        raise FrameError(f"the {len(data)} bytes of {path} are no whole number of labels")
    return np.frombuffer(data, "<u4") & 0xFFFF


def encode_labels(classes: HostArray, instances: HostArray | int) -> bytes:
    return (classes & 0xFFFF | instances << 16).astype("<u4").tobytes()


def _read_ply(path: Path) -> Cloud:
    from trimesh.exchange.ply import load_ply

    with path.open("rb") as file:
        header, end, start = file.read(2**16).partition(b"end_header")
        check_limit(max(map(int, re.findall(rb"element\s+vertex\s+(\d+)", header)), default=0))
        # PCL lists faces with no properties, on which trimesh fails.
        data = re.sub(rb"element \S+ 0\s+(?=element|\Z)", b"", header) + end + start + file.read()
    mesh = load_ply(io.BytesIO(data), fix_texture=False, skip_materials=True)
    vertex = mesh["metadata"]["_ply_raw"]["vertex"]
    columns = [(name, np.ravel(vertex["data"][name])) for name in vertex["properties"]]
    _check_count(len(columns[0][1]), vertex["length"])
    return cloud_of_columns(columns)


def _read_las(path: Path) -> Cloud:
    import laspy

    size, (start, records) = path.stat().st_size, np.fromfile(path, "<u4", 2, offset=96).tolist()
    if not records * _LAS_RECORD_HEAD <= start <= size:  # laspy would believe both
        raise FrameError("its header is damaged")
    with laspy.open(path, read_evlrs=False) as file:
        header = file.header
        check_limit(header.point_count)
        if not header.are_points_compressed:
            room = (size - header.offset_to_point_data) // header.point_format.size
            _check_count(min(room, header.point_count), header.point_count)
        elif not laspy.LazBackend.detect_available():
            raise FrameError("LAZ needs one more package: pip install lazrs")
        points = file.read_points(-1)
    return cloud_of_columns(
        [(name, np.asarray(getattr(points, name))) for name in ("x", "y", "z", "intensity")]
    )


def _check_count(found: int, promised: int) -> None:
    if found != promised:
        raise FrameError(f"it is not whole: {found:,} points can be read, but its header says {promised:,}")
