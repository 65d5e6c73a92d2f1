"""Several range sensors of a bag, gathered as the merger's node gathers them."""

import contextlib
import functools
from collections.abc import Callable, Iterator

from ..core.errors import FrameError
from ..io import Message
from ..io.recording import topics_of
from ..pipelines.gatherer import Gatherer
from ..pipelines.inputs import CAMERA_INFO, DEPTH, RANGES, Stamped
from ..wire import types
from .sources import BagSource, Item


class SensorSource(BagSource):
    """The times of recording stand for those of arrival."""

    def __init__(self, source: BagSource, timeout: float) -> None:
        self.bag = self.recording = source.bag
        self.files, self.topics, self.length = source.files, source.topics, source.length
        self.on_transforms = source.on_transforms
        self.on_camera: Callable[[str, Stamped], None] = lambda *_: None
        self._timeout, self._number = timeout, 0
        has_depth = any(self.bag.topics[topic] in DEPTH.decoders for topic in self.topics)
        self._cameras = [
            one for one in topics_of(self.bag, types.CAMERA_INFO) if has_depth and self.bag.counts[one]
        ]

    def __iter__(self) -> Iterator[Item]:
        gatherer, time = Gatherer(self.topics, self._timeout), 0
        for topic in self._cameras:  # the first may have been recorded after its picture
            with contextlib.suppress(FrameError, StopIteration):
                self._read_camera(next(self.bag.read_quietly([topic])))
        messages = self.bag.read([*self.topics, *self._cameras, *self.transform_topics])
        try:
            for message in messages:
                time = message.time
                yield from self._ready(gatherer, time)
                try:
                    self._take(message, gatherer)
                except FrameError as error:
                    name = f"the message of {message.topic} at {time / 1e9:.3f} s"
                    yield Item(self._number, name, time, functools.partial(_fail, error))
                yield from self._ready(gatherer, time)
        except FrameError:  # the bag is cut short, and what came before counts
            yield from self._ready(gatherer, time, self._timeout)
            raise
        yield from self._ready(gatherer, time, self._timeout)

    def _take(self, message: Message, gatherer: Gatherer) -> None:
        if message.topic in self.topics:
            stamped = RANGES.decoders[self.bag.topics[message.topic]](message.data)
            gatherer.add(message.topic, stamped, message.time / 1e9)
        elif message.topic in self._cameras:
            self._read_camera(message)
        else:
            self.on_transforms(message)

    def _read_camera(self, message: Message) -> None:
        self.on_camera(message.topic, CAMERA_INFO.decoders[types.CAMERA_INFO](message.data))

    def _ready(self, gatherer: Gatherer, time: int, later: float = 0) -> Iterator[Item]:
        for gathered in gatherer.ready(time / 1e9 + later):
            yield Item(self._number, f"merged frame {self._number}", time, lambda: gathered)  # noqa: B023 - called before the next
            self._number += 1


def _fail(error: FrameError) -> Stamped:
    raise error
