"""The frames of whatever the user names: files, a folder, a video or a bag."""

import functools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..core.errors import FrameError, SettingError
from ..io import Message, find_bag, pictures, scans
from ..io.bag_files import BagFiles
from ..io.bags import BagRecording
from ..io.bin_scans import BinSettings
from ..io.files import PICTURE_FRAME, SCAN_FRAME, FileRecording, find_pictures, find_scans, stem
from ..io.recording import START, StoredRecording, topics_of
from ..pipelines.discovery import is_depth, range_topics
from ..pipelines.inputs import IMAGE, POINTS, RANGES, Decoder
from ..wire import Header, types


class Kind(NamedTuple):
    """What a command reads."""

    files: str
    find: Callable[[Path], list[Path]]
    read: Callable[[Path, BinSettings], Any]
    frame_id: str
    decoders: dict[str, Decoder]
    """By message type."""
    topic_help: str


SCANS = Kind(
    "scans (.bin, .pcd.bin, .pcd, .ply, .las, .laz, .xyz, .npy, .csv)",
    find_scans,
    scans.read_scan,
    SCAN_FRAME,
    RANGES.decoders,
    f"A {RANGES.description} topic of the bag; by default its only one. Several are merged.",
)
PICTURES = Kind(
    f"pictures ({', '.join(pictures.SUFFIXES)})",
    find_pictures,
    lambda path, _: pictures.read_picture(path),
    PICTURE_FRAME,
    IMAGE.decoders,
    "The bag's topic to read; by default its only one of the right type.",
)
KINDS = {POINTS.name: SCANS, RANGES.name: SCANS, IMAGE.name: PICTURES}

_PACKET_DRIVERS = {
    "VelodyneScan": "velodyne_pointcloud's velodyne_transform_node",
    "PacketMsg": "ouster_ros's replay.launch.xml",
}


class Item(NamedTuple):
    """A frame that has not been decoded yet."""

    number: int
    name: str
    time: int
    """When it was recorded, in nanoseconds."""
    load: Callable[[], tuple[Header, Any]]


class Recorded:
    """A source with topics: a bag, or files with what KITTI has beside them."""

    recording: StoredRecording
    topics: list[str]
    """Those of its frames."""

    @property
    def transform_topics(self) -> dict[str, str]:
        return topics_of(self.recording, types.TRANSFORMS)

    def has(self, topic: str) -> bool:
        return any(_same_topic(name, topic) for name in self.recording.topics)

    def choose(self, flag: str, wanted: str | None, kinds: list[str], among: list[str] | None = None) -> str:
        """The topic of these types that was asked for, or else the only one, or the only one `among` some."""
        topics, counts = self.recording.topics, self.recording.counts
        fitting = [name for name, kind in topics.items() if kind in kinds and counts[name]]
        if not wanted and among is not None:
            fitting = among
        chosen = [name for name in fitting if not wanted or _same_topic(name, wanted)]
        if len(chosen) == 1:
            return chosen[0]
        named = [topics[name] for name in fitting] or kinds
        what = " or ".join(dict.fromkeys(kind.rpartition("/")[2] for kind in named))
        listed = "".join(f"\n  {name}  ({counts[name]} × {topics[name]})" for name in fitting or counts)
        if not fitting:
            problem = f"the bag has no {what} messages; its topics are:{listed or ' none'}"
            raise FrameError("\n".join([problem, *advice_on_packets(topics)]))
        problem = f"no usable messages on {wanted}" if wanted else f"several {what} topics"
        raise SettingError(f"the bag has {problem}; give {flag} one of:{listed}")


def advice_on_packets(topics: dict[str, str]) -> list[str]:
    """Only the maker's driver can turn a lidar's raw packets into points."""
    return [
        f"{topic} holds raw packets: play the bag into {driver}, and record the PointCloud2 that it publishes"
        for topic, kind in topics.items()
        if (driver := _PACKET_DRIVERS.get(kind.rpartition("/")[2])) and "imu" not in topic
    ]


class FileSource(Recorded):
    def __init__(
        self, paths: Sequence[Path], kind: Kind, fps: float, bins: BinSettings | None = None
    ) -> None:
        self._kind, self._bins = kind, bins or BinSettings()
        self.files = list(dict.fromkeys(file for path in paths for file in kind.find(path)))
        if not self.files:
            raise FrameError(f"found no {kind.files} in {', '.join(map(str, paths))}{_hint(paths, kind)}")
        for path in paths:
            if find_bag(path) or _is_video(path, kind):
                raise SettingError(f"{path} must be the only input")
        files = (self.files, []) if kind is SCANS else ([], self.files)
        self.recording = recording = FileRecording(*files, fps, self._bins)
        self.topics, self.length = ["points" if kind is SCANS else "image"], len(self.files)
        self._timed = recording.scans or recording.pictures

    def __iter__(self) -> Iterator[Item]:
        for number, (time, file) in enumerate(self._timed):
            yield Item(number, str(file), time, functools.partial(self._load, file, time))

    @functools.cached_property
    def stems(self) -> list[str]:
        """What each file's outputs are called: a.jpg and a.png keep their suffixes, to stay apart."""
        uses = Counter(stem(file).casefold() for file in self.files)
        stems = [stem(file) if uses[stem(file).casefold()] == 1 else file.name for file in self.files]
        name, count = Counter(stems).most_common(1)[0]
        if count > 1:
            raise SettingError(f"{count} inputs would give outputs called {name}; take one folder at a time")
        return stems

    def _load(self, file: Path, time: int) -> tuple[Header, Any]:
        try:
            return Header.at(time, self._kind.frame_id), self._kind.read(file, self._bins)
        except OSError as error:
            raise FrameError(error.strerror) from None


class VideoSource:
    def __init__(self, path: Path, fps: float) -> None:
        self.files, self._video = [path], pictures.Video(path)
        self.length, self.fps = self._video.length, self._video.fps or fps

    def __iter__(self) -> Iterator[Item]:
        for number, (seconds, image) in enumerate(self._video.frames(self.fps)):
            time = START + round(1e9 * seconds)
            frame = Header.at(time, PICTURES.frame_id), image
            yield Item(number, f"frame {number}", time, lambda: frame)  # noqa: B023 - called before the next


class BagSource(Recorded):
    def __init__(
        self, files: BagFiles, kind: Kind, topics: Sequence[str], other_than: str | None = None
    ) -> None:
        self.bag = self.recording = BagRecording(files)
        self.files, kinds = files.parts, list(kind.decoders)
        if len(topics) > 1 and kind is PICTURES:
            raise SettingError("--topic takes one topic of pictures")
        self.topics = [self.choose("--topic", topic, kinds) for topic in topics]
        if not topics:
            found = range_topics(self.bag) if kind is SCANS else self._pictures(other_than or "")
            self.topics = [self.choose("--topic", None, kinds, among=found)]
        self.length = self.bag.counts[self.topics[0]]
        self._decode = kind.decoders[self.bag.topics[self.topics[0]]]
        self.on_transforms: Callable[[Message], None] = lambda _: None

    def __iter__(self) -> Iterator[Item]:
        number, topic = 0, self.topics[0]
        for message in self.bag.read([topic, *self.transform_topics]):
            if message.topic == topic:
                load = functools.partial(self._decode, message.data)
                yield Item(number, f"message {number} of {topic}", message.time, load)
                number += 1
            else:
                self.on_transforms(message)

    @property
    def message_types(self) -> list[str]:
        """Of the topics that it reads."""
        return [self.bag.topics[topic] for topic in self.topics]

    def _pictures(self, other_than: str) -> list[str]:
        """Depth images count only if there is nothing else."""
        images = [topic for topic, kind in self.bag.topics.items() if kind in IMAGE.decoders]
        images = [topic for topic in images if self.bag.counts[topic] and not _same_topic(topic, other_than)]
        return [topic for topic in images if not is_depth(self.bag, topic)] or images


Source = FileSource | VideoSource | BagSource


def open_source(
    paths: Sequence[Path], kind: Kind, fps: float, topics: Sequence[str], depth: str | None, bins: BinSettings
) -> Source:
    if (bag := find_bag(paths[0])) and all(find_bag(path) == bag for path in paths[1:]):
        return BagSource(bag, kind, topics, other_than=depth)
    if topics:
        raise SettingError("--topic needs a bag as the input")
    if len(paths) == 1 and _is_video(paths[0], kind):
        return VideoSource(paths[0], fps)
    return FileSource(paths, kind, fps, bins)


def _same_topic(a: str, b: str) -> bool:
    return a.strip("/") == b.strip("/")


def _is_video(path: Path, kind: Kind) -> bool:
    return kind is PICTURES and path.suffix.lower() in pictures.VIDEO_SUFFIXES


def _hint(paths: Sequence[Path], kind: Kind) -> str:
    candidates = [
        file for path in paths for file in (sorted(path.glob("[!.]*")) if path.is_dir() else [path])
    ]
    usable = [path for path in candidates if find_bag(path) or _is_video(path, kind)]
    usable += [path for path in candidates if path.is_dir() and kind.find(path)]
    return f"; try one such as {usable[0]}" if usable else ""
