"""One scan as each lidar's driver would write it, and one picture in each camera's encoding."""

from typing import NamedTuple

import cv2
import numpy as np

from gpu_perception import Cloud, Field, Image


class Lidar(NamedTuple):
    step: int
    fields: str
    """name:type@offset, behind x, y and z unless they are named."""
    full_scale: float = 255
    no_return: float = np.nan
    rows: int = 1
    row_padding: int = 0
    order: str = "<"


_OUSTER = "intensity:f4@16 t:u4@20 reflectivity:u2@24 ring:u2@26 ambient:u2@28 range:u4@32"
LIDARS = {
    "velodyne": Lidar(22, "intensity:f4@12 ring:u2@16 time:f4@18", rows=4),
    "ouster": Lidar(48, _OUSTER, 6000, rows=16),
    "old ouster": Lidar(48, _OUSTER, 6000, no_return=0, rows=16),
    "livox": Lidar(26, "intensity:f4@12 tag:u1@16 line:u1@17 timestamp:f8@18", no_return=0),
    "hesai": Lidar(26, "intensity:f4@12 ring:u2@16 timestamp:f8@18", no_return=0.001),
    "robosense 16": Lidar(16, "intensity:f4@12", rows=8),
    "robosense 17": Lidar(17, "intensity:f4@12 feature:u1@16", rows=8),
    "robosense 27": Lidar(27, "intensity:f4@12 ring:u2@16 timestamp:f8@18 feature:u1@26", rows=8),
    "autoware 16": Lidar(16, "intensity:u1@12 return_type:u1@13 channel:u2@14"),
    "autoware 32": Lidar(
        32, "intensity:u1@12 return_type:u1@13 channel:u2@14 azimuth:f4@16 time_stamp:u4@28"
    ),
    "gazebo 32": Lidar(32, "intensity:f4@16 ring:u2@24", no_return=np.inf, rows=16),
    "gazebo 18": Lidar(18, "intensity:f4@12 ring:u2@16", no_return=-np.inf, rows=16),
    "isaac sim": Lidar(12, "", 0),
    "realsense": Lidar(20, "rgb:f4@16", 0, no_return=0),
    "zed": Lidar(16, "rgb:f4@12", 0, rows=2),
    "kitti2bag": Lidar(16, "i:f4@12", 1),
    "pcl": Lidar(32, "intensity:f4@16", 1),
    "big-endian": Lidar(22, "intensity:u2@12 ring:u2@16", order=">"),
    "padded rows": Lidar(16, "intensity:f4@12", 1, rows=32, row_padding=5),
    "shuffled doubles": Lidar(31, "Intensity:i2@0 z:f8@3 y:f8@11 x:f8@23", rows=2, row_padding=8, order=">"),
}
NO_RETURNS = slice(5, None, 50)


def with_no_returns(points, value=np.nan):
    points = points.copy()
    points[NO_RETURNS, :3] = value
    return points


def as_driver_writes(points, lidar):
    """Every 50th point has no return, and every byte that is not a coordinate or an intensity is noise."""
    members = {"x": ("f4", 0), "y": ("f4", 4), "z": ("f4", 8)}
    for entry in lidar.fields.split():
        name, kind, offset = entry.replace("@", ":").split(":")
        members[name] = (kind, int(offset))
    width = len(points) // lidar.rows
    row_step = width * lidar.step + lidar.row_padding
    data = np.random.default_rng(0).integers(0, 256, lidar.rows * row_step, np.uint8)

    values = dict(zip("xyz", with_no_returns(points, lidar.no_return).T, strict=False))
    scaled = points[:, 3] if lidar.full_scale == 1 else np.round(points[:, 3] * lidar.full_scale)
    values |= dict.fromkeys(("intensity", "Intensity", "i"), scaled) | {
        "reflectivity": np.round(points[:, 3] * 255)
    }
    for name, (kind, offset) in members.items():
        if name in values:
            column = np.ndarray((lidar.rows, width), lidar.order + kind, data, offset, (row_step, lidar.step))
            column[:] = values[name].reshape(column.shape)
    fields = [Field.of(name, offset, kind) for name, (kind, offset) in members.items()]
    return Cloud(data, fields, width, lidar.rows, lidar.step, row_step, lidar.order == ">")


_BAYER = {"rggb": "BG", "bggr": "RG", "gbrg": "GR", "grbg": "GB"}
CAMERAS = (
    *("mono8", "mono16", "8UC1", "bgr8", "rgb8", "bgra8", "rgba8", "8UC3", "rgb16", "bgra16"),
    *("yuv422", "uyvy", "yuv422_yuy2", "yuyv", "nv12", "nv21"),
    *(f"bayer_{pattern}{bits}" for pattern in _BAYER for bits in (8, 16)),
)


def encode(bgr, encoding):
    """The samples in that encoding, and the BGR picture that OpenCV makes of them."""
    height, width = bgr.shape[:2]
    if encoding.endswith("16") and encoding != "nv16":
        samples, decoded = encode(bgr, encoding[:-2] + "8")
        jitter = np.random.default_rng(0).integers(-128, 129, samples.shape)
        return (samples.astype(int) * 257 + jitter).clip(0, 65535).astype(np.uint16), decoded
    if encoding in ("mono8", "8UC1"):
        grey = cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)
        return grey, np.dstack([grey] * 3)
    if encoding.startswith("bayer"):
        mosaic = np.empty((height, width), np.uint8)
        for place, colour in enumerate(encoding[6:10]):
            mosaic[place // 2 :: 2, place % 2 :: 2] = bgr[
                place // 2 :: 2, place % 2 :: 2, "bgr".index(colour)
            ]
        return mosaic, cv2.cvtColor(mosaic, getattr(cv2, f"COLOR_Bayer{_BAYER[encoding[6:10]]}2BGR"))
    if encoding[:3] in ("bgr", "rgb", "8UC"):
        planes = dict(zip("bgr", cv2.split(bgr), strict=True)) | {"a": 255 - bgr[..., 0]}
        return np.dstack([planes[colour] for colour in encoding.replace("8UC3", "bgr8")[:-1]]), bgr

    planar = cv2.cvtColor(bgr, cv2.COLOR_BGR2YUV_I420)
    luma, (u, v) = planar[:height], planar[height:].reshape(2, height // 2, width // 2)
    chroma = np.dstack([v, u] if encoding == "nv21" else [u, v]).reshape(height // 2, width)
    if encoding.startswith("nv"):
        samples, name = np.vstack([luma, chroma]), encoding.upper()
    elif encoding in ("yuv422", "uyvy"):
        samples, name = np.dstack([chroma.repeat(2, axis=0), luma]), "UYVY"
    else:
        samples, name = np.dstack([luma, chroma.repeat(2, axis=0)]), "YUY2"
    return samples, cv2.cvtColor(samples, getattr(cv2, f"COLOR_YUV2BGR_{name}"))


def as_camera_writes(samples, encoding, padding=3, big_endian=False):
    rows = (samples.byteswap() if big_endian else samples).reshape(len(samples), -1).view(np.uint8)
    data = np.pad(rows, ((0, 1), (0, padding)), constant_values=201)  # and more data than step × height
    height = len(samples) * 2 // 3 if encoding.startswith("nv") else len(samples)
    return Image(data, samples.shape[1], height, encoding, data.shape[1], big_endian)
