"""Runs a pipeline on the frames of a recording."""

from collections.abc import Mapping
from typing import Any

from ...core.errors import FrameError, SettingError
from ...core.log import logger
from ...frames import Transform
from ...frames.frame import Frame
from ...io.recording import is_latched
from ...pipelines import Matcher, Pipeline
from ...pipelines.inputs import DEPTH, Input
from ...pipelines.matcher import Match
from ...pipelines.outputs import Outputs
from ...wire.tf import decode_links
from ..sensor_source import SensorSource
from ..sources import BagSource, Item, Recorded, Source
from .cameras import BagCameras, Shot
from .mount import as_link
from .pictures import KEPT, READ_AHEAD
from .stopwatch import Stopwatch


class Result:
    """A frame's outputs, just as its node would have them."""

    def __init__(self, item: Item, match: Match, outputs: Outputs, shots: list[Shot]) -> None:
        self.item, self.match, self.outputs, self.shots = item, match, outputs, shots
        self.to_target: Transform | None = match.transforms[0] if match.transforms else None
        """From the points' frame to the boxes'."""
        self._on_host: dict[str, Any] = {}

    def value(self, output: str) -> Any:
        """On the host. None if the pipeline has no such output."""
        if output not in self._on_host:
            value = self.outputs[output].value() if output in self.outputs else None
            self._on_host[output] = value.to_host() if isinstance(value, Frame) else value
        return self._on_host[output]


class Runner:
    def __init__(
        self,
        pipeline: Pipeline,
        source: Source,
        topics: Mapping[str, str],
        mount: tuple[float, ...],
        stopwatch: Stopwatch,
        detector: Pipeline | None = None,
    ) -> None:
        """`topics` are those that the user has named for side inputs. `mount` stands in for tf."""
        self._pipeline, self._stopwatch = pipeline, stopwatch
        self._matcher = Matcher(live=False, kept=KEPT)
        self._side_inputs, self._mount = None, mount
        self._bad_transforms = 0
        recorded = list(filter(None, pipeline.named_frames[bool(mount) :]))
        self._cameras = None
        if pipeline.cameras and isinstance(source, Recorded):
            self._read_transforms(source, recorded)
            self._cameras = BagCameras(source, pipeline, detector, self._matcher)
        elif recorded or (pipeline.reads_tf and not mount):
            self._read_transforms(_bag(source, "a target, fixed or tracking frame"), recorded)
        elif topics.get("video") and isinstance(source, Recorded):
            self._read_transforms(source, [])
        self._is_depth = isinstance(source, SensorSource) and source.message_types[0] in DEPTH.decoders
        if isinstance(source, SensorSource):
            source.on_camera = self._matcher.add_camera
        if pipeline.SIDE_INPUTS and topics.get((first := pipeline.SIDE_INPUTS[0]).name):
            bag = _bag(source, _flag(first))
            self._side_inputs = _SideInputs(bag, pipeline.SIDE_INPUTS, topics, self._matcher)

    @property
    def bad_messages(self) -> int:
        """Of the topics that are read beside the frames."""
        return self._bad_transforms + (self._cameras.pictures.skipped if self._cameras else 0)

    def process(self, item: Item) -> Result:
        pipeline = self._pipeline
        with self._stopwatch.timing("read"):
            stamped = item.load()
            if self._side_inputs:
                self._side_inputs.read_until(item.time + READ_AHEAD)
            if self._cameras:
                self._cameras.pictures.read_past(item.time)
            if self._mount:
                link = as_link(self._mount, pipeline.named_frames[0], stamped[0].frame_name, self._is_depth)
                self._matcher.add_links([link], static=True)
            match = self._matcher.match(stamped, pipeline.tf_frames, is_wanted=lambda _: True)
        shots = []
        if self._cameras:
            with self._stopwatch.timing("cameras"):
                shots = self._cameras.search(match.header.in_frame(pipeline.named_frames[0]))
        with self._stopwatch.timing_stages(pipeline.parts.stages):
            return Result(item, match, pipeline.process(match), shots)

    def _read_transforms(self, source: Recorded, needed: list[str]) -> None:
        for message in source.recording.read_quietly(source.transform_topics):
            try:
                self._matcher.add_links(decode_links(message.data), static=is_latched(message.topic))
            except FrameError as error:
                logger.error(
                    "skipping the message of %s at %.3f s: %s", message.topic, message.time / 1e9, error
                )
                self._bad_transforms += 1
        known = self._matcher.tree.frames
        for frame in needed:
            if frame.lstrip("/") not in known:
                raise SettingError(
                    f"the bag has no frame {frame!r}; its frames are: {', '.join(sorted(known)) or 'none'}"
                )


class _SideInputs:
    """Reads the bag a second time, a little ahead of the frames."""

    def __init__(
        self, source: BagSource, inputs: tuple[Input, ...], topics: Mapping[str, str], matcher: Matcher
    ) -> None:
        self._inputs = {
            source.choose(_flag(one), topics.get(one.name), list(one.decoders)): one for one in inputs
        }
        self._types, self._matcher = source.bag.topics, matcher
        self._messages, self._time = source.bag.read_quietly(self._inputs), 0

    def read_until(self, time: int) -> None:
        while self._time <= time and (message := next(self._messages, None)):
            self._time, side_input = message.time, self._inputs[message.topic]
            self._matcher.add(side_input, side_input.decoders[self._types[message.topic]](message.data))


def _flag(side_input: Input) -> str:
    return f"--{side_input.name.replace('_', '-')}"


def _bag(source: Source, needed_by: str) -> BagSource:
    if not isinstance(source, BagSource):
        raise SettingError(f"{needed_by} needs a bag as the input")
    return source
