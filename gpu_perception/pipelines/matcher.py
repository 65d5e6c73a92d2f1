"""Brings a frame together with its transforms and side inputs, for topics and bags alike."""

import functools
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

from ..frames import Camera, Transform
from ..frames.transform_tree import Link, MissingTransformError, TransformTree
from ..wire import Header
from .inputs import Input, Stamped, camera_info_of

T = TypeVar("T")


class Match(NamedTuple):
    """What a pipeline gets for each frame."""

    header: Header
    frame: Any
    transforms: tuple[Transform | None, ...]
    """To each of `Pipeline.tf_frames`; None where there is nothing to transform."""
    is_wanted: Callable[[str], bool]
    """Whether somebody will ask for that output."""
    matcher: "Matcher"
    timeout: float = 0
    """The seconds for which further transforms may be waited for."""


class Matcher:
    """Inputs may arrive on other threads than the one that matches."""

    def __init__(self, live: bool, kept: int) -> None:
        """`live`: what is missing may still come. `kept`: so many messages of each side input."""
        self.live, self.tree = live, TransformTree(live)
        self._kept: dict[str, deque[Stamped]] = defaultdict(functools.partial(deque, maxlen=kept))
        self._cameras: dict[str, Stamped] = {}
        self._changed, self._interruptions = threading.Condition(), 0
        self.is_waiting = False
        """For transforms or side inputs."""

    def add_links(self, links: Iterable[Link], static: bool) -> None:
        with self._changed:
            self.tree.add(links, static)
            self._changed.notify()

    def add(self, side_input: Input, stamped: Stamped) -> None:
        with self._changed:
            self._kept[side_input.name].append(stamped)
            self._changed.notify()

    def add_camera(self, topic: str, stamped: Stamped) -> None:
        with self._changed:
            self._cameras[topic.strip("/")] = stamped

    def camera_for(self, topic: str, header: Header) -> Camera | None:
        """The latest beside that picture's topic, or else in its frame."""
        with self._changed:
            in_frame = (one for one in self._cameras.values() if one[0].frame_name == header.frame_name)
            stamped = self._cameras.get(camera_info_of(topic).strip("/")) or next(in_frame, None)
        return stamped[1] if stamped else None

    def latest(self, side_input: Input) -> Any:
        """None if nothing has come."""
        return stamped[1] if (stamped := self.newest(side_input)) else None

    def newest(self, side_input: Input) -> Stamped | None:
        with self._changed:
            kept = self._kept[side_input.name]
            return kept[-1] if kept else None

    def nearest(self, side_input: Input, header: Header, tolerance: float) -> Stamped | None:
        """None if no stamp is within so many seconds. Of equally near ones, the latest to come."""
        with self._changed:
            kept = list(reversed(self._kept[side_input.name]))
        wanted = header.nanoseconds
        gaps = [abs(other.nanoseconds - wanted) for other, _ in kept]
        return kept[gaps.index(min(gaps))] if gaps and min(gaps) / 1e9 <= tolerance else None

    def history(self, side_input: Input, until: Header, timeout: float) -> list[Stamped]:
        """All that are kept, once one with that stamp or a later one has come."""

        def has_come() -> bool:
            return bool(kept) and kept[-1][0].nanoseconds >= until.nanoseconds

        with self._changed:
            kept = self._kept[side_input.name]
            self.wait_until(has_come, timeout)
            return list(kept)

    def match(
        self, stamped: Stamped, frames: Sequence[str], is_wanted: Callable[[str], bool], timeout: float = 0
    ) -> Match:
        """Returns the moment that the transforms are there. Meanwhile, later frames queue up."""
        header, frame = stamped
        with self._changed:
            self.tree.follow(header.nanoseconds)
        transforms = self.wait_for(lambda: self.transforms(frames, header), timeout) if frames else ()
        return Match(header, frame, transforms, is_wanted, self, timeout)

    def wait_for(self, look_up: Callable[[], T], timeout: float) -> T:
        """`look_up` may read the tree. It is tried again whenever that changes."""
        with self._changed:
            end, interruptions = time.monotonic() + timeout, self._interruptions
            while True:
                try:
                    return look_up()
                except MissingTransformError as error:
                    if time.monotonic() >= end or self._interruptions != interruptions:
                        hint = "; if it is only late, raise tf_timeout" if self.live else ""
                        raise type(error)(f"{error}{hint}") from None
                self._wait(end - time.monotonic())

    def wait_until(self, have_come: Callable[[], bool], timeout: float) -> None:
        with self._changed:
            end = time.monotonic() + timeout
            while not have_come() and time.monotonic() < end:
                self._wait(end - time.monotonic())

    def _wait(self, seconds: float) -> None:
        self.is_waiting = True
        self._changed.wait(seconds)
        self.is_waiting = False

    def interrupt(self) -> None:
        """End a wait, and forget the side inputs."""
        with self._changed:
            self._interruptions += 1
            self._kept.clear()
            self._changed.notify()

    def transforms(self, frames: Sequence[str], header: Header) -> tuple[Transform | None, ...]:
        """To each frame from the one before, without waiting. None where there is nothing to transform."""
        source, transforms = header.frame_name, []
        for frame in frames:
            target = frame.lstrip("/") or source
            with self._changed:
                transforms.append(
                    self.tree.look_up(target, source, header.nanoseconds) if target != source else None
                )
            source = target
        return tuple(transforms)
