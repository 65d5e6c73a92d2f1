"""From the frames of several range sensors to one cloud."""

import time
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from ..core.errors import FrameError
from ..frames import Cloud, LaserScan, Transform
from ..frames.point_times import TIME_FIELDS
from ..frames.transform_tree import MissingTransformError, UnconnectedError
from ..gpu.arrays import HostArray
from ..lidar.merging import CloudMerger, MergeSettings, Reading
from ..wire import Header, types
from .gatherer import Gathering
from .inputs import RANGES, camera_info_of
from .matcher import Match, Matcher
from .outputs import Output, Outputs
from .outputs.lidar import encode_dense_cloud
from .pipeline import Command, Pipeline
from .settings import SensorSettings, TargetSettings

T = TypeVar("T")


class MergePipeline(Pipeline):
    """Merge and deskew lidars, depth cameras and 2D lasers into one cloud."""

    NODE, COMMAND = "cloud_merger", Command("merge", files=("points",))
    SETTINGS = SensorSettings, TargetSettings, MergeSettings
    INPUT, OUTPUTS = RANGES, {"points": types.CLOUD}

    def set_up(self) -> None:
        self._merger = self.parts.add("merge", CloudMerger)
        sensors = self.parts.settings(SensorSettings)
        self._names, self._fixed = sensors.inputs, sensors.fixed_frame.lstrip("/")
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

        poses = _Poses(matcher, header, merged, self._fixed)
        reading = Reading(data, patiently(merged.frame_name, poses.mount), camera)
        if not self._fixed:
            return reading
        try:
            reading = patiently(self._fixed, lambda: reading.moving(poses.at, header.seconds))
            problem = _timing_problem(reading)
        except MissingTransformError as error:
            problem = f"is not deskewed: {error}; fixed_frame must be a frame such as odom"
        self.parts.warnings.set(f"motion of {name}", problem and f"{name} {problem}")
        return reading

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


class _Poses:
    """Of one sensor's frame, in the merged cloud's."""

    def __init__(self, matcher: Matcher, own: Header, merged: Header, fixed_frame: str) -> None:
        self._tree, self._own, self._merged, self._fixed = matcher.tree, own, merged, fixed_frame

    def mount(self) -> Transform:
        try:
            return self._tree.look_up(self._merged.frame_name, self._own.frame_name, self._own.nanoseconds)
        except UnconnectedError as error:
            raise UnconnectedError(f"{error}; publish the sensor's mount, and check target_frame") from None

    def at(self, seconds: HostArray) -> HostArray:
        """From the sensor's stamp."""
        merged, own = self._merged, self._own
        stamps = [own.nanoseconds + round(1e9 * offset) for offset in seconds.tolist()]
        in_fixed = [
            self._tree.look_up(self._fixed, own.frame_name, stamp).matrix for stamp in reversed(stamps)
        ]
        to_merged = self._tree.look_up(merged.frame_name, self._fixed, merged.nanoseconds).matrix
        return to_merged @ np.array(in_fixed[::-1])


def _timing_problem(reading: Reading) -> str | None:
    assert reading.motion
    times = reading.motion.times
    if times and times.on_another_clock:
        return (
            f"has its field {times.field} on another clock than its stamps, so each stamp is taken for the "
            "start of its sweep; set the driver to use one clock"
        )
    if times or reading.camera:
        return None
    if isinstance(reading.data, LaserScan):
        return "is not deskewed, since its time_increment is 0; have its driver fill that in"
    return (
        f"is not deskewed, since its points have no usable times in a field {', '.join(TIME_FIELDS)}; "
        "choose a point type with times in its driver, unless it is deskewed already or from a camera"
    )
