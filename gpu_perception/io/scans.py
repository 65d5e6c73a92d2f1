"""Scans as files: KITTI's .bin, nuScenes' .pcd.bin and PCD; and SemanticKITTI's .label."""

import io
import re
from pathlib import Path

import numpy as np

from ..errors import FrameError
from ..frames import Cloud
from ..frames.fields import DTYPES
from ..gpu.arrays import HostArray

SUFFIXES = (".bin", ".pcd")

_KITTI = np.dtype([(name, "<f4") for name in ("x", "y", "z", "intensity")])
_NUSCENES = np.dtype([*_KITTI.descr, ("ring", "<f4")])


def read_scan(path: Path) -> Cloud:
    name, data = path.name.lower(), path.read_bytes()
    if not data:
        raise FrameError("it is empty")
    if name.endswith(".pcd"):
        return _decode_pcd(data)
    point = _NUSCENES if name.endswith(".pcd.bin") else _KITTI
    if len(data) % point.itemsize:
        raise FrameError(f"its {len(data)} bytes are no whole number of {point.itemsize}-byte points")
    return Cloud.from_array(np.frombuffer(data, point))


def encode_pcd(cloud: Cloud) -> bytes:
    """Binary, of a packed cloud on the host."""
    from pypcd4 import PointCloud

    # PCL and the viewers know rgb only as a float, with the same bits.
    types = {
        field.name: np.float32 if field.name == "rgb" else DTYPES[field.datatype] for field in cloud.fields
    }
    points = cloud.data.view(list(types.items()))
    pcd = PointCloud.from_points([points[name] for name in types], [*types], [*types.values()])
    file = io.BytesIO()
    pcd.metadata.width, pcd.metadata.height = cloud.width, cloud.height
    pcd.save(file)
    return file.getvalue()


def read_labels(path: Path) -> HostArray:
    """The class of each point."""
    data = path.read_bytes()
    if len(data) % 4:
        raise FrameError(f"the {len(data)} bytes of {path} are no whole number of labels")
    return np.frombuffer(data, "<u4") & 0xFFFF


def encode_labels(classes: HostArray, instances: HostArray | int) -> bytes:
    return (classes & 0xFFFF | instances << 16).astype("<u4").tobytes()


def _decode_pcd(data: bytes) -> Cloud:
    from pypcd4 import PointCloud

    file = io.BytesIO(_tidy_pcd(data))
    try:
        pcd = PointCloud.from_fileobj(file)
    except Exception as error:  # a damaged file can fail anywhere in the parser
        raise FrameError(f"it is not a whole PCD file: {_first_complaint(error)}") from None
    header, points = pcd.metadata, pcd.pc_data.reshape(-1)
    if len(points) != header.points:
        raise FrameError(f"it holds {len(points):,} points, but its header says {header.points:,}")
    organised = header.height > 1 and header.height * header.width == len(points)
    return Cloud.from_array(points.reshape(header.height, -1) if organised else points)


def _tidy_pcd(data: bytes) -> bytes:
    """What the format allows and pypcd4 does not: any white space, and no COUNT."""
    if not (last := re.search(rb"(?m)^[ \t]*DATA[ \t]+(\w+).*\n?", data)):
        raise FrameError("it is not a whole PCD file: it has no line DATA")
    lines = [line.split() for line in str(data[: last.end()], "utf-8-sig", "replace").splitlines()]
    header = {words[0]: words[1:] for words in lines if words and not words[0].startswith("#")}
    header = {"COUNT": ["1"] * len(header.get("FIELDS", ()))} | header
    body = data[last.end() :]
    if last[1] == b"ascii":
        body = b"\n".join(b" ".join(line.split()) for line in body.splitlines())
    return "".join(f"{key} {' '.join(values)}\n" for key, values in header.items()).encode() + body


def _first_complaint(error: Exception) -> str:
    if hasattr(error, "errors"):  # pydantic's, about the header
        first = error.errors()[0]
        return f"its header's {first['loc'][0].upper()}: {first['msg']}"
    return str(error) or type(error).__name__
