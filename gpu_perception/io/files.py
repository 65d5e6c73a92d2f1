"""Scans and pictures, as one file or a folder."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from ..core.errors import FrameError
from ..core.log import logger
from ..wire import Header
from ..wire.sensor import encode_cloud, encode_image
from ..wire.types import CLOUD, IMAGE
from . import pictures, scans
from .bag_files import bag_stem
from .bin_scans import BinSettings
from .recording import START, Message


def find_scans(path: Path) -> list[Path]:
    """A folder's scans are in it, or where KITTI's odometry and raw downloads keep them."""
    return _find(path, (".", "velodyne", "velodyne_points/data"), scans.SUFFIXES)


def find_pictures(path: Path) -> list[Path]:
    return _find(path, (".", "image_2", "image_02/data"), pictures.SUFFIXES)


def stem(path: Path) -> str:
    return (
        path.name[: -len(".pcd.bin")]
        if path.name.lower().endswith(".pcd.bin")
        else bag_stem(path) or path.stem
    )


class FileRecording:
    """Scans go out on `points` and pictures on `image`, in the order of their names."""

    def __init__(self, path: Path, fps: float, bins: BinSettings) -> None:
        self._period, self._bins = round(1e9 / fps), bins
        self._scans, self._pictures = find_scans(path), find_pictures(path)
        self.topics = {"points": CLOUD} if self._scans else {}
        if self._pictures:
            self.topics["image"] = IMAGE
        if not self.topics:
            raise FrameError(f"{path} is no bag, and holds neither scans nor pictures")

    def __iter__(self) -> Iterator[Message]:
        for number, paths in enumerate(itertools.zip_longest(self._scans, self._pictures)):
            time = START + number * self._period
            for path in filter(None, paths):
                try:
                    yield (
                        _scan_message(path, time, self._bins)
                        if path is paths[0]
                        else _picture_message(path, time)
                    )
                except (FrameError, OSError) as error:
                    logger.error("skipping %s: %s", path, error)


def _scan_message(path: Path, time: int, bins: BinSettings) -> Message:
    return Message("points", time, encode_cloud(Header.at(time, "lidar"), scans.read_scan(path, bins)))


def _picture_message(path: Path, time: int) -> Message:
    return Message("image", time, encode_image(Header.at(time, "camera"), pictures.read_picture(path)))


def _find(path: Path, folders: tuple[str, ...], suffixes: tuple[str, ...]) -> list[Path]:
    for folder in folders:
        files = (path / folder).glob("[!.]*") if path.is_dir() else [path]
        if found := [file for file in files if file.suffix.lower() in suffixes and not file.is_dir()]:
            # Among scans, a PLY or LAS file is most likely the map that was made of them.
            frames = [file for file in found if file.suffix.lower() not in (".ply", ".las")]
            return sorted(frames or found, key=_natural_order)
    return []


def _natural_order(file: Path) -> tuple[str, str]:
    """frame2 comes before frame10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), file.name), file.name
