"""From the frames of several range sensors to one cloud."""

import time
from collections.abc import Callable
from typing import TypeVar

from ..core.errors import FrameError
from ..frames import Cloud, LaserScan, Transform
from ..frames.transform_tree import MissingTransformError, TransformTree, UnconnectedError
from ..lidar.merging import CloudMerger, MergeSettings, Reading
from ..wire import Header, types
from .deskewing import Deskewer
from .gatherer import Gathering
from .inputs import RANGES, camera_info_of
from .matcher import Match, Matcher
from .outputs import Output, Outputs
from .outputs.lidar import encode_dense_cloud
from .pipeline import Command, Pipeline
from .settings import FixedFrameSettings, SensorSettings, TargetSettings

T = TypeVar("T")


class MergePipeline(Pipeline):
    """Merge and deskew lidars, depth cameras and 2D lasers into one cloud."""

    NODE, COMMAND = "cloud_merger", Command("merge", files=("points",))
    SETTINGS = SensorSettings, FixedFrameSettings, TargetSettings, MergeSettings
    INPUT, OUTPUTS = RANGES, {"points": types.CLOUD}

    def set_up(self) -> None:
        self._merger = self.parts.add("merge", CloudMerger)
        sensors = self.parts.settings(SensorSettings)
        self._names = sensors.inputs
        self._fixed = self.parts.settings(FixedFrameSettings).fixed_frame.lstrip("/")
        self._deskewers = {name: Deskewer(self._fixed, sensors.laser_timing) for name in self._names}
        self._target = self.parts.settings(TargetSettings).target_frame.lstrip("/")
        self.reads_tf = bool(self._target or self._fixed or len(self._names) > 1)
        self._unconnected: set[tuple[str, str]] = set()

    @property
    def named_frames(self) -> tuple[str, ...]:
        return self._target, self._fixed

    def process(self, match: Match) -> Outputs:
        gathering, deadline = match.frame, time.monotonic() + match.timeout
        if not isinstance(gathering, Gathering):  # one sensor's frame needs no gathering
            gathering = Gathering({self._names[0]: (match.header, match.frame)}, {})
        if not self._target and len(self._names) > 1 and self._names[0] in gathering.frames:
            self._target = match.header.frame_name  # so that the cloud does not jump if that sensor dies
        header, problems = match.header.in_frame(self._target), {}

        readings: list[Reading | None] = []
        for name in self._names:
            try:
                readings.append(self._reading(name, gathering, header, match.matcher, deadline))
            except FrameError as error:
                readings.append(None)
                problems[name] = error
        cloud = self._merger(
            readings,
            keep_on_device=self.parts.device == "cuda",
            on_error=lambda number, error: problems.update({self._names[number]: error}),
        )
        self._report(gathering, problems)
        return {"points": Output(header, lambda: cloud, encode_dense_cloud)}

    def _reading(
        self, name: str, gathering: Gathering, merged: Header, matcher: Matcher, deadline: float
    ) -> Reading | None:
        if name in gathering.offsets:
            raise FrameError(
                f"its stamps are {gathering.offsets[name]:+.2f} s from the others'; "
                "put the sensors on one clock, or if it is only late, raise sync_timeout"
            )
        if name not in gathering.frames:
            return None
        (header, data), camera = gathering.frames[name], None
        if not isinstance(data, Cloud | LaserScan):
            camera = matcher.camera_for(name, header)
            if camera is None:
                raise FrameError(
                    f"a depth image needs its camera info, and none has come on {camera_info_of(name)}"
                )

        def patiently(target: str, look_up: Callable[[], T]) -> T:
            """A frame that tf lacks is waited for once, and holds up the other sensors no more."""
            link = target, header.frame_name
            try:
                found = matcher.wait_for(
                    look_up, 0 if link in self._unconnected else deadline - time.monotonic()
                )
            except UnconnectedError:
                self._unconnected.add(link)
                raise
            self._unconnected.discard(link)
            return found

        deskewer, tree = self._deskewers[name], matcher.tree
        reading = Reading(data, patiently(merged.frame_name, lambda: _mount(tree, header, merged)), camera)
        if self._fixed:
            matcher.wait_for(lambda: deskewer.learn(reading, header, tree), 0)
            try:
                moving = patiently(self._fixed, lambda: deskewer.deskewed(reading, header, merged, tree))
            except MissingTransformError as error:
                self._warn(name, f"is not deskewed: {error}; fixed_frame must be a frame such as odom")
            else:
                assert moving.motion
                self._warn(name, deskewer.problem(reading, moving.motion))
                if not deskewer.has_jumped(moving.motion, header.seconds):
                    return moving
        return deskewer.timed(reading, header, merged, is_alone=len(self._names) == 1)

    def _warn(self, name: str, problem: str | None) -> None:
        self.parts.warnings.set(f"motion of {name}", problem and f"{name} {problem}")

    def _report(self, gathering: Gathering, problems: dict[str, FrameError]) -> None:
        if problems.keys() >= gathering.frames.keys():  # an empty cloud would say that all is clear
            name, error = next(iter(problems.items()))
            raise type(error)(f"{name}: {error}")
        for name in self._names:
            if name in problems or name in gathering.frames:
                self.parts.warnings.set(
                    name, f"{name} is left out: {problems[name]}" if name in problems else None
                )
        self.parts.details["sensors_merged"] = len(gathering.frames.keys() - problems.keys())


def _mount(tree: TransformTree, own: Header, merged: Header) -> Transform:
    try:
        return tree.look_up(merged.frame_name, own.frame_name, own.nanoseconds)
    except UnconnectedError as error:
        raise UnconnectedError(f"{error}; publish the sensor's mount, and check target_frame") from None
