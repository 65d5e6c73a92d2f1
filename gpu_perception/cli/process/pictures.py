"""Finds a recording's cameras, and the picture of each that is nearest to a scan."""

import contextlib
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator

from ...core.errors import FrameError
from ...core.log import logger
from ...io import Message
from ...io.recording import topics_of
from ...pipelines import Matcher
from ...pipelines.discovery import frame_of, is_depth
from ...pipelines.inputs import IMAGE, Input, camera_info_of
from ...pipelines.views import LONGEST_LAG
from ...wire import Header, types
from ...wire.cdr import Reader
from ..sources import Recorded

READ_AHEAD = 3 * 10**8  # nanoseconds by which a side input may have been recorded after its frame
KEPT = 60  # of each side input's messages


def camera_topics(source: Recorded) -> list[str]:
    """One topic for each camera, and none of depth."""
    recording, by_info = source.recording, dict[str | None, str]()
    for topic in sorted(recording.topics, key=len):
        is_an_image = recording.topics[topic] in IMAGE.decoders and recording.counts[topic]
        if is_an_image and topic not in source.topics and not is_depth(recording, topic):
            by_info.setdefault(info_of(source, topic), topic)
    return [topic for info, topic in by_info.items() if info or len(by_info) == 1]


def info_of(source: Recorded, topic: str) -> str | None:
    """The one beside that topic, or else one in its frame."""
    recording = source.recording
    infos = [one for one in topics_of(recording, types.CAMERA_INFO) if recording.counts[one]]
    if camera_info_of(topic) in infos:
        return camera_info_of(topic)
    frame = frame_of(recording, topic)
    return next((one for one in infos if frame_of(recording, one) == frame), None)


class NearestPictures:
    """Reads the recording a second time, a little ahead of the scans. The matcher gets all but pictures."""

    def __init__(self, source: Recorded, inputs: Iterable[Input], matcher: Matcher) -> None:
        self._types, self._matcher = source.recording.topics, matcher
        self._inputs = {one.name: one for one in inputs}
        self._waiting: dict[str, deque[tuple[int, bytes]]] = defaultdict(lambda: deque(maxlen=KEPT))
        self._messages = source.recording.read_quietly(self._inputs.keys() & self._types.keys())
        self._time = self.skipped = 0

    def read_past(self, time: int) -> None:
        while self._time <= time + READ_AHEAD and (message := next(self._messages, None)):
            self._time = message.time
            try:
                self._take(message, self._inputs[message.topic])
            except FrameError as error:
                self._skip(message.topic, message.time, error)

    @contextlib.contextmanager
    def nearest(self, topic: str, scan: Header) -> Iterator[bytes | None]:
        """Its message. If the block fails on it, it is named and skipped."""
        waiting = self._waiting[topic]
        stamp, data = min(waiting, key=lambda one: abs(one[0] - scan.nanoseconds), default=(0, b""))
        try:
            yield data if data and abs(stamp - scan.nanoseconds) <= LONGEST_LAG * 1e9 else None
        except FrameError as error:
            waiting.remove((stamp, data))
            self._skip(topic, stamp, error)

    def _take(self, message: Message, source: Input) -> None:
        if (kind := self._types[message.topic]) in IMAGE.decoders:
            self._waiting[message.topic].append(
                (Reader(message.data).header().nanoseconds, bytes(message.data))
            )
        else:
            self._matcher.add(source, source.decoders[kind](message.data))

    def _skip(self, topic: str, time: int, error: FrameError) -> None:
        logger.error("skipping the message of %s at %.3f s: %s", topic, time / 1e9, error)
        self.skipped += 1
