"""KITTI scans and pictures, as one file or a folder."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from ..errors import FrameError
from ..frames import Cloud, Image
from ..log import logger
from ..wire import Header
from ..wire.sensor import encode_cloud, encode_image
from .recording import CLOUD, IMAGE, START, Message

_PICTURES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm")
# Where the odometry and the raw KITTI downloads keep them.
_SCAN_FOLDERS = (".", "velodyne", "velodyne_points/data")
_PICTURE_FOLDERS = (".", "image_2", "image_02/data")


def read_scan(path: Path) -> Cloud:
    data = path.read_bytes()
    if len(data) % 16:
        raise FrameError(f"its {len(data)} bytes are no whole number of 16-byte points")
    return Cloud.from_array(np.frombuffer(data, "<f4").reshape(-1, 4))


def read_picture(path: Path) -> Image:
    """Upright as its EXIF says, grey or BGR, at its own depth."""
    data = np.fromfile(path, np.uint8)
    pixels = cv2.imdecode(data, cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH) if data.size else None
    if pixels is None:
        raise FrameError("it is not a picture that OpenCV can read")
    return Image.from_array(pixels)


class FileRecording:
    """Scans go out on `points` and pictures on `image`, in the order of their names."""

    def __init__(self, path: Path, fps: float) -> None:
        self._period = round(1e9 / fps)
        self._scans = _find(path, _SCAN_FOLDERS, (".bin",))
        self._pictures = _find(path, _PICTURE_FOLDERS, _PICTURES)
        self.topics = ({"points": CLOUD} if self._scans else {}) | (
            {"image": IMAGE} if self._pictures else {}
        )
        if not self.topics:
            raise FrameError(f"{path} is no bag, and holds neither KITTI scans (.bin) nor pictures")

    def __iter__(self) -> Iterator[Message]:
        for number, paths in enumerate(itertools.zip_longest(self._scans, self._pictures)):
            time = START + number * self._period
            for path in filter(None, paths):
                try:
                    if path is paths[0]:
                        yield Message("points", time, encode_cloud(Header.at(time, "lidar"), read_scan(path)))
                    else:
                        yield Message(
                            "image", time, encode_image(Header.at(time, "camera"), read_picture(path))
                        )
                except (FrameError, OSError) as error:
                    logger.error("skipping %s: %s", path, error)


def _find(path: Path, folders: tuple[str, ...], suffixes: tuple[str, ...]) -> list[Path]:
    for folder in folders:
        files = [path] if path.is_file() else (path / folder).glob("[!.]*")
        if found := [file for file in files if file.suffix.lower() in suffixes]:
            # frame2 comes before frame10
            return sorted(
                found, key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), file.name)
            )
    return []
