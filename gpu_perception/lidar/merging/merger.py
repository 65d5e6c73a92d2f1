"""The merging stage."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ...core.errors import FrameError
from ...frames import Cloud
from ...frames.cloud import MAX_POINTS
from ...frames.viewpoints import MOST_VIEWPOINTS, Viewpoints
from ...gpu import arrays
from ...gpu.stage import Stage, exclusive
from .sensors import Sensor
from .types import FIELDS, TIME_FIELD, MergeSettings, Reading

if TYPE_CHECKING:
    from . import cpu, cuda


class CloudMerger(Stage[MergeSettings]):
    """Lidars, depth cameras and 2D lasers into one deskewed cloud, without the robot's own body."""

    settings_type = MergeSettings

    def _set_up(self) -> None:
        if self.device == "cuda":
            from .cuda import CudaMerger

            self._backend: cuda.CudaMerger | cpu.CpuMerger = CudaMerger()
        else:
            from .cpu import CpuMerger

            self._backend = CpuMerger()
        self.returns: dict[int, tuple[int, int]] = {}
        """For each reading of the last call, by its index: the points that were kept, and all."""

    @exclusive
    def __call__(
        self,
        readings: Sequence[Reading | None],
        *,
        keep_on_device: bool = False,
        on_error: Callable[[int, FrameError], None] | None = None,
    ) -> Cloud:
        """The valid points in their order, as x, y, z, intensity, vp_x, vp_y, vp_z and sensor.

        `sensor` is the reading's index, so a sensor that gave nothing is None. The cloud is on the GPU if a
        reading is, or with `keep_on_device`. With `on_error`, a bad reading is reported there and left out.
        """
        if len(readings) > MOST_VIEWPOINTS:
            raise FrameError(f"at most {MOST_VIEWPOINTS} sensors can be merged, not {len(readings)}")
        sensors: list[Sensor] = []
        for number, reading in enumerate(readings):
            try:
                sensors += [self._checked(number, reading)] if reading is not None else []
            except FrameError as error:
                if not on_error:
                    raise
                on_error(number, error)
        if (count := sum(sensor.point_count for sensor in sensors)) > MAX_POINTS:
            raise FrameError(f"a cloud holds 0 to {MAX_POINTS:,} points, not {count:,}; raise depth_stride")

        keep_on_device |= any(arrays.on_device(sensor.data) for sensor in sensors)
        self.returns = {sensor.number: (0, 0) for sensor in sensors}
        sensors = [sensor for sensor in sensors if sensor.point_count]
        fields = (*FIELDS, TIME_FIELD) if any(sensor.span[1] for sensor in sensors) else FIELDS
        table, ends = self._backend.merge(sensors, len(fields), self.settings)
        for sensor, start, end in zip(sensors, [0, *ends], ends, strict=False):
            self.returns[sensor.number] = end - start, sensor.point_count
        cloud = Cloud(table, fields, len(table), 1, 4 * len(fields)).seen_from(_viewpoints(sensors, ends))
        return cloud if keep_on_device else cloud.to_host()

    def _checked(self, number: int, reading: Reading) -> Sensor:
        if not isinstance(reading, Reading):
            raise FrameError(f"each sensor's frame must be a Reading or None, not {type(reading).__name__}")
        sensor = Sensor.of(number, reading, self.settings)
        self._check_place(sensor.data)
        return sensor


def _viewpoints(sensors: list[Sensor], ends: list[int]) -> Viewpoints | None:
    """Of those sensors whose points were not all dropped."""
    used = [i for i, (start, end) in enumerate(zip([0, *ends], ends, strict=False)) if end > start]
    places = np.array([sensors[i].viewpoint for i in used])
    return Viewpoints.at(places, [ends[i] for i in used]) if used else None
