"""The frames of whatever the user names: files, a folder, a video or a bag."""

import functools
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..core.errors import FrameError, SettingError
from ..io import Message, find_bag, pictures, scans
from ..io.bag_files import BagFiles
from ..io.bags import BagRecording
from ..io.bin_scans import BinSettings
from ..io.files import find_pictures, find_scans, stem
from ..io.recording import START
from ..pipelines.inputs import DEPTH, IMAGE, POINTS, RANGES, Decoder
from ..wire import Header, types


class Kind(NamedTuple):
    """What a command reads."""

    files: str
    find: Callable[[Path], list[Path]]
    read: Callable[[Path, BinSettings], Any]
    frame_id: str
    decoders: dict[str, Decoder]
    """By message type."""
    unasked: tuple[Collection[str], ...]
    """The types among which a bag's only topic is looked for, in turn."""
    topic_help: str


SCANS = Kind(
    "scans (.bin, .pcd.bin, .pcd, .ply, .las)",
    find_scans,
    scans.read_scan,
    "lidar",
    RANGES.decoders,
    (POINTS.decoders, [kind for kind in RANGES.decoders if kind not in DEPTH.decoders]),
    f"A {RANGES.description} topic of the bag; by default its only one. Several are merged.",
)
PICTURES = Kind(
    f"pictures ({', '.join(pictures.SUFFIXES)})",
    find_pictures,
    lambda path, _: pictures.read_picture(path),
    "camera",
    IMAGE.decoders,
    (IMAGE.decoders,),
    "The bag's topic to read; by default its only one of the right type.",
)
KINDS = {POINTS.name: SCANS, RANGES.name: SCANS, IMAGE.name: PICTURES}


class Item(NamedTuple):
    """A frame that has not been decoded yet."""

    number: int
    name: str
    time: int
    """When it was recorded, in nanoseconds."""
    load: Callable[[], tuple[Header, Any]]


class FileSource:
    def __init__(
        self, paths: Sequence[Path], kind: Kind, fps: float, bins: BinSettings | None = None
    ) -> None:
        self._kind, self._period, self._bins = kind, round(1e9 / fps), bins or BinSettings()
        self.files = list(dict.fromkeys(file for path in paths for file in kind.find(path)))
        if not self.files:
            raise FrameError(f"found no {kind.files} in {', '.join(map(str, paths))}{_hint(paths, kind)}")
        for path in paths:
            if find_bag(path) or _is_video(path, kind):
                raise SettingError(f"{path} must be the only input")
        self.length = len(self.files)

    def __iter__(self) -> Iterator[Item]:
        for number, file in enumerate(self.files):
            time = START + number * self._period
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
        for number, image in enumerate(self._video):
            time = START + round(1e9 * number / self.fps)
            frame = Header.at(time, PICTURES.frame_id), image
            yield Item(number, f"frame {number}", time, lambda: frame)  # noqa: B023 - called before the next


class BagSource:
    def __init__(
        self, files: BagFiles, kind: Kind, topics: Sequence[str], other_than: str | None = None
    ) -> None:
        self.bag, self.files = BagRecording(files), files.parts
        if len(topics) > 1 and kind is PICTURES:
            raise SettingError("--topic takes one topic of pictures")
        present = {its for topic, its in self.bag.topics.items() if self.bag.counts[topic]}
        usual = next((kinds for kinds in kind.unasked if not present.isdisjoint(kinds)), kind.unasked[0])
        self.topics = [self.choose("--topic", topic, list(kind.decoders)) for topic in topics]
        self.topics = self.topics or [self.choose("--topic", None, list(usual), other_than)]
        self.length, self._decode = (
            self.bag.counts[self.topics[0]],
            kind.decoders[self.bag.topics[self.topics[0]]],
        )
        self.transform_topics = self.bag.topics_of(types.TRANSFORMS)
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

    def has(self, topic: str) -> bool:
        return any(_same_topic(name, topic) for name in self.bag.topics)

    def choose(self, flag: str, wanted: str | None, kinds: list[str], other_than: str | None = None) -> str:
        """The topic that was asked for, or else the only one of these types."""
        counts = self.bag.counts
        fitting = [name for name, kind in self.bag.topics.items() if kind in kinds and counts[name]]
        if wanted:
            chosen = [name for name in fitting if _same_topic(name, wanted)]
        else:
            chosen = [name for name in fitting if not _same_topic(name, other_than or "")]
        if len(chosen) == 1:
            return chosen[0]
        what = " or ".join(dict.fromkeys(kind.rpartition("/")[2] for kind in kinds))
        listed = "".join(
            f"\n  {name}  ({counts[name]} × {self.bag.topics[name]})" for name in fitting or counts
        )
        if not fitting:
            raise FrameError(f"the bag has no {what} messages; its topics are:{listed or ' none'}")
        problem = f"no usable messages on {wanted}" if wanted else f"several {what} topics"
        raise SettingError(f"the bag has {problem}; give {flag} one of:{listed}")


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
