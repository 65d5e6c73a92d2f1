"""Tells what a recording's topics carry, where their type does not say."""

import contextlib
import itertools
from typing import cast

from ..core.errors import FrameError
from ..frames.compressed import CompressedImage
from ..frames.transform_tree import TransformTree
from ..io.recording import Recording, StoredRecording, is_latched, topics_of
from ..wire import types
from ..wire.cdr import Reader
from ..wire.tf import decode_links
from .inputs import DEPTH, IMAGE, POINTS, RANGES

_ROBOT_FRAMES = "base_footprint", "base_link"
_FIRST_TRANSFORMS = 500  # messages, which tell what is connected


def range_topics(recording: Recording) -> list[str]:
    """Its clouds; or else its lasers and Livox scans; or else its depth images, one topic for each camera."""
    kinds = recording.topics
    if not hasattr(recording, "counts"):
        return [topic for topic, kind in kinds.items() if kind in POINTS.decoders]
    stored = cast(StoredRecording, recording)
    used = [topic for topic in kinds if stored.counts[topic] and kinds[topic] in RANGES.decoders]
    clouds = [topic for topic in used if kinds[topic] in POINTS.decoders]
    if found := clouds or [topic for topic in used if kinds[topic] not in DEPTH.decoders]:
        return found
    depths = [topic for topic in used if is_depth(stored, topic)]
    return [topic for topic in depths if topic.removesuffix("/compressedDepth") not in set(depths) - {topic}]


def is_depth(recording: StoredRecording, topic: str) -> bool:
    """Of a topic of images. A grey camera's may have 16 bits too, but are mono16."""
    kind = recording.topics[topic]
    for message in recording.read_quietly([topic]):
        with contextlib.suppress(FrameError):
            _, image = IMAGE.decoders[kind](message.data)
            described = image.described if isinstance(image, CompressedImage) else image.encoding
            return bool(described.startswith(("16UC1", "32FC1")))
        with contextlib.suppress(FrameError):
            return bool(DEPTH.decoders[kind](message.data))
        break
    return False


def frame_of(recording: StoredRecording, topic: str) -> str | None:
    with contextlib.suppress(FrameError, StopIteration):
        return Reader(next(recording.read_quietly([topic])).data).header().frame_name
    return None


def is_optical(frame: str, is_depth: bool) -> bool:
    """Whether z points forward. A depth camera's clouds are in such a frame too, which says so by REP 103."""
    return is_depth or "optical" in frame


def looks_along_z(recording: StoredRecording, topic: str) -> bool:
    """Then the sensor's own frame cannot be the target frame."""
    return is_optical(frame_of(recording, topic) or "", recording.topics[topic] in DEPTH.decoders)


def robot_frame(tree: TransformTree, sensor_frame: str) -> str | None:
    connected = tree.connected_to(sensor_frame)
    return next((frame for frame in _ROBOT_FRAMES if frame in connected), None)


def robot_frame_of(recording: StoredRecording, topic: str) -> str | None:
    tree = TransformTree(live=False)
    for name in topics_of(recording, types.TRANSFORMS):
        for message in itertools.islice(recording.read_quietly([name]), _FIRST_TRANSFORMS):
            with contextlib.suppress(FrameError):
                tree.add(decode_links(message.data), is_latched(name))
    return robot_frame(tree, frame_of(recording, topic) or "")
