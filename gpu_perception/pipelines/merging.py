"""From the frames of several range sensors to one cloud."""

import time
from collections.abc import Callable
from typing import TypeVar

from ..core.errors import FrameError
from ..frames import Cloud, LaserScan, Transform
from ..frames.transform_tree import MissingTransformError, TransformTree, UnconnectedError
from ..lidar.merging import CloudMerger, MergeSettings, Reading
from ..wire import Header, types
from ..wire.sensor import encode_cloud
from .deskewing import Deskewer
from .gatherer import Gathering
from .inputs import RANGES, camera_info_of
from .matcher import Match, Matcher
from .outputs import Output, Outputs
from .outputs.coverage import coverage, open_rays
from .outputs.lidar import encode_dense_cloud
from .pipeline import Command, Pipeline
from .settings import FixedFrameSettings, SensorSettings, TargetSettings
from .watchdog import SILENT, Watchdog

T = TypeVar("T")


class MergePipeline(Pipeline):
    """Merge and deskew lidars, depth cameras and 2D lasers into one cloud."""

    NODE, COMMAND = "cloud_merger", Command("merge", files=("points",), on_request=("coverage",))
    SETTINGS = SensorSettings, FixedFrameSettings, TargetSettings, MergeSettings
    INPUT, OUTPUTS = RANGES, {"coverage": types.CLOUD, "points": types.CLOUD}

    def set_up(self) -> None:
        self._merger = self.parts.add("merge", CloudMerger)
        sensors = self.parts.settings(SensorSettings)
        self._names = sensors.inputs
        self._fixed = self.parts.settings(FixedFrameSettings).fixed_frame.lstrip("/")
        self._deskewers = {name: Deskewer(self._fixed, sensors.laser_timing) for name in self._names}
        self._target = self.parts.settings(TargetSettings).target_frame.lstrip("/")
        self.reads_tf = bool(self._target or self._fixed or len(self._names) > 1)
        self._unconnected: set[tuple[str, str]] = set()
        self._required, self._watchdog = sensors.required(), Watchdog(self._names)
        self._left_out: dict[str, str] = {}  # why, which holds between a slow sensor's frames too
        self._last_stamp: int | None = None

    @property
    def named_frames(self) -> tuple[str, ...]:
        return self._target, self._fixed

    def process(self, match: Match) -> Outputs:
        gathering, deadline = match.frame, time.monotonic() + match.timeout
        if not isinstance(gathering, Gathering):  # one sensor's frame needs no gathering
            frozen = self._names if match.header.nanoseconds == self._last_stamp else ()
            gathering = Gathering({self._names[0]: (match.header, match.frame)}, {}, frozen)
            self._last_stamp = match.header.nanoseconds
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
        if problems.keys() >= gathering.frames.keys():  # an empty cloud would say that all is clear
            name, problem = next(iter(problems.items()))
            raise type(problem)(f"{name}: {problem}")

        opened = [
            open_rays(one) if name not in problems else open_rays(None)
            for name, one in zip(self._names, readings, strict=True)
        ]
        returns = self._merger.returns.items()
        rays = {self._names[number]: (kept + len(opened[number]), count) for number, (kept, count) in returns}
        faults = self._watchdog.check(header.seconds, gathering, rays)
        self._report(faults, problems, match.matcher.live)
        self.parts.details["sensors_merged"] = len(rays)
        failing = [self._names.index(name) for name in faults if name in self._required]
        return {
            "coverage": Output(header, lambda: coverage(opened, failing), encode_cloud),
            "points": Output(header, lambda: cloud, encode_dense_cloud),
        }

    def _reading(
        self, name: str, gathering: Gathering, merged: Header, matcher: Matcher, deadline: float
    ) -> Reading | None:
        if name in gathering.offsets:
            lead = next(iter(gathering.frames))
            raise FrameError(
                f"its stamps are {gathering.offsets[name]:+.2f} s from those of {lead}; "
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

    def _report(self, faults: dict[str, str | None], problems: dict[str, FrameError], is_live: bool) -> None:
        for name in self._names:
            fault = faults.get(name)
            if name in problems:
                self._left_out[name] = fault = f"is left out: {problems[name]}"
            elif fault == SILENT:  # a node can tell why a topic is silent, and says so itself
                fault = self._left_out.get(name, None if is_live else SILENT)
            elif name not in faults:
                self._left_out.pop(name, None)
            is_error = name in faults and name in self._required
            self.parts.errors.set(name, f"{name} {fault}" if fault and is_error else None)
            self.parts.warnings.set(name, f"{name} {fault}" if fault and not is_error else None)


def _mount(tree: TransformTree, own: Header, merged: Header) -> Transform:
    try:
        return tree.look_up(merged.frame_name, own.frame_name, own.nanoseconds)
    except UnconnectedError as error:
        raise UnconnectedError(f"{error}; publish the sensor's mount, and check target_frame") from None
