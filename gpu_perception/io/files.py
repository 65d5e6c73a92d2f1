"""Scans and pictures, as one file or a folder."""

import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path

from ..core.errors import FrameError
from ..core.log import logger
from ..frames.transform_tree import Link
from ..wire import Header, types
from ..wire.sensor import encode_camera_info, encode_cloud, encode_image
from ..wire.tf import encode_link
from .bag_files import bag_stem
from .bin_scans import BinSettings
from .kitti import Layout, stamps_of
from .pictures import SUFFIXES as PICTURE_SUFFIXES
from .pictures import read_picture
from .recording import START, Message
from .scans import SUFFIXES as SCAN_SUFFIXES
from .scans import read_scan
from .signature import signer_of

SCAN_FRAME, PICTURE_FRAME = "lidar", "camera"
_TOPICS = {
    "points": types.CLOUD,
    "image": types.IMAGE,
    "camera_info": types.CAMERA_INFO,
    "/tf_static": types.TRANSFORMS,
}


def find_scans(path: Path) -> list[Path]:
    """A folder's scans are in it, or where KITTI's odometry and raw downloads keep them."""
    folders = ".", "velodyne", "velodyne_points/data"
    kinds = [_find(path, folders, suffixes) for suffixes in SCAN_SUFFIXES]
    found = {
        name
        for kind in kinds
        for file in kind
        if file.suffix.lower() != ".pcd"
        for name in (stem(file), file.name)
    }
    twins = [file for file in kinds[0] if file.suffix.lower() == ".pcd" and file.stem in found]
    if results := set(filter(signer_of, twins)):
        logger.warning("leaving out %s and the like, which are an earlier run's results", min(results))
    elif twins:
        logger.warning("%s and the like are read beside other scans of the same names", twins[0])
    return next(filter(None, ([file for file in kind if file not in results] for kind in kinds)), [])


def find_pictures(path: Path) -> list[Path]:
    return _find(path, (".", "image_2", "image_02/data"), PICTURE_SUFFIXES)


def stem(path: Path) -> str:
    return (
        path.name[: -len(".pcd.bin")]
        if path.name.lower().endswith(".pcd.bin")
        else bag_stem(path) or path.stem
    )


class FileRecording:
    """Scans go out on `points` and pictures on `image`, in the order of their names.

    KITTI's folders also bring their stamps, `camera_info` and `/tf_static`.
    """

    def __init__(self, scans: list[Path], pictures: list[Path], fps: float, bins: BinSettings) -> None:
        period, self._bins = round(1e9 / fps), bins
        folders = {file.parent for file in scans}
        layout = Layout.around(folders.pop()) if len(folders) == 1 else None
        self._calibration = layout.calibration() if layout else None
        if layout and layout.pictures.is_dir() and (self._calibration or not pictures):
            stems = {file.stem for file in scans}
            pictures = [file for file in find_pictures(layout.pictures) if file.stem in stems] or pictures

        def timed(files: list[Path], times: Path | None) -> list[tuple[int, Path]]:
            stamps = stamps_of(files, times, period) if layout else None
            return list(zip(stamps or itertools.count(START, period), files, strict=False))

        self.scans = timed(scans, layout.scan_times if layout else None)
        """Each with its stamp, as the next."""
        self.pictures = timed(pictures, layout.picture_times if layout else None)
        self.counts = Counter(points=len(scans), image=len(pictures))
        if self._calibration and pictures:
            self.counts.update({"camera_info": len(pictures), "/tf_static": 1})
        self.topics = {topic: kind for topic, kind in _TOPICS.items() if self.counts[topic]}

    def __iter__(self) -> Iterator[Message]:
        return self.read_quietly(self.topics)

    def read_quietly(self, topics: Collection[str]) -> Iterator[Message]:
        """The messages of some of `self.topics`."""
        files = [(time, "points", path) for time, path in self.scans if "points" in topics]
        if "image" in topics or "camera_info" in topics:
            files += [(time, "image", path) for time, path in self.pictures]
        if "/tf_static" in topics and self._calibration:
            time, mount = min(self.scans[0][0], self.pictures[0][0]), self._calibration.mount
            link = Link(time, SCAN_FRAME, PICTURE_FRAME, tuple(mount.translation.tolist()), mount.quaternion)
            yield Message("/tf_static", time, encode_link(link))
        for time, topic, path in sorted(files, key=lambda one: one[0]):
            try:
                messages = self._scan(path, time) if topic == "points" else self._picture(path, time)
                yield from (message for message in messages if message.topic in topics)
            except (FrameError, OSError) as error:
                logger.error("skipping %s: %s", path, error)

    def _scan(self, path: Path, time: int) -> Iterator[Message]:
        yield Message("points", time, encode_cloud(Header.at(time, SCAN_FRAME), read_scan(path, self._bins)))

    def _picture(self, path: Path, time: int) -> Iterator[Message]:
        header, image = Header.at(time, PICTURE_FRAME), read_picture(path)
        if self._calibration:
            info = encode_camera_info(header, image.width, image.height, self._calibration.matrix)
            yield Message("camera_info", time, info)
        yield Message("image", time, encode_image(header, image))


def _find(path: Path, folders: tuple[str, ...], suffixes: tuple[str, ...]) -> list[Path]:
    for folder in folders:
        files = (path / folder).glob("[!.]*") if path.is_dir() else [path]
        if found := [file for file in files if file.suffix.lower() in suffixes and not file.is_dir()]:
            return sorted(found, key=_natural_order)
    return []


def _natural_order(file: Path) -> tuple[str, str]:
    """frame2 comes before frame10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), file.name), file.name
