"""Scans as files: KITTI's .bin, nuScenes' .pcd.bin, PCD, PLY and LAS; and SemanticKITTI's .label."""

import io
import struct
from pathlib import Path

import numpy as np

from ..core.errors import FrameError, describe
from ..frames import Cloud
from ..frames.cloud import MAX_POINTS
from ..gpu.arrays import HostArray
from .bin_scans import BinSettings, decode_bin
from .pcd import decode_pcd
from .point_columns import cloud_of_columns

SUFFIXES = (".bin", ".pcd", ".ply", ".las")

_USUAL_BIN = BinSettings()
_LAS_RECORD_HEAD = 54  # bytes


def read_scan(path: Path, settings: BinSettings = _USUAL_BIN) -> Cloud:
    name, data = path.name.lower(), path.read_bytes()
    if not data:
        raise FrameError("it is empty")
    if name.endswith(".bin"):
        return decode_bin(data, 5 if name.endswith(".pcd.bin") else 4, settings)
    if name.endswith(".pcd"):
        return decode_pcd(data)
    try:
        return _decode_ply(data) if name.endswith(".ply") else _decode_las(data)
    except Exception as error:  # a damaged file can fail anywhere in the libraries
        raise FrameError(f"it is not a whole {name[-3:].upper()} file: {describe(error)}") from None


def read_labels(path: Path) -> HostArray:
    """The class of each point."""
    data = path.read_bytes()
    if len(data) % 4:
        raise FrameError(f"the {len(data)} bytes of {path} are no whole number of labels")
    return np.frombuffer(data, "<u4") & 0xFFFF


def encode_labels(classes: HostArray, instances: HostArray | int) -> bytes:
    return (classes & 0xFFFF | instances << 16).astype("<u4").tobytes()


def _decode_ply(data: bytes) -> Cloud:
    from trimesh.exchange.ply import load_ply

    mesh = load_ply(io.BytesIO(data), fix_texture=False, skip_materials=True)
    vertex = mesh["metadata"]["_ply_raw"]["vertex"]
    columns = [(name, np.ravel(vertex["data"][name])) for name in vertex["properties"]]
    _check_count(len(columns[0][1]), vertex["length"])
    return cloud_of_columns(columns)


def _decode_las(data: bytes) -> Cloud:
    import laspy

    start, records = struct.unpack_from("<II", data, 96)
    if not records * _LAS_RECORD_HEAD <= start <= len(data):  # laspy would believe both
        raise FrameError("its header is damaged")
    with laspy.open(io.BytesIO(data), read_evlrs=False) as file:
        header = file.header
        room = (len(data) - header.offset_to_point_data) // header.point_format.size
        _check_count(min(room, header.point_count, MAX_POINTS), header.point_count)
        points = file.read_points(-1)
    return cloud_of_columns(
        [(name, np.asarray(getattr(points, name))) for name in ("x", "y", "z", "intensity")]
    )


def _check_count(found: int, promised: int) -> None:
    if found != promised:
        raise FrameError(f"{found:,} points can be read, but its header says {promised:,}")
