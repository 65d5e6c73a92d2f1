"""What the trackers for clusters and for poses share."""

import math
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np

from ..core.errors import FrameError
from ..gpu.arrays import Array, HostArray, on_device, start_upload, wait
from ..gpu.stage import Stage, exclusive
from .ids import IdCounter
from .table import TrackTable
from .types import Moment, Tracks, TrackSettings

S = TypeVar("S", bound=TrackSettings)

_STANDING_FRAMES = 3  # a stamp that comes twice may be a frame that was sent again


class Tracker(Stage[S], Generic[S]):
    FIELDS: ClassVar[Any] = ()
    """Those that its tracks have beside the table's own."""

    def _set_up(self) -> None:
        if self.device == "cuda":
            from .cuda import CudaPairing

            self._table = TrackTable(CudaPairing(), self.FIELDS)
        else:
            from .cpu import CpuPairing

            self._table = TrackTable(CpuPairing(), self.FIELDS)
        self._time, self._repeats = -math.inf, 0
        self.id_counter = IdCounter()
        """Give a new tracker an old one's, and it will use none of the old one's ids."""

    @exclusive
    def reset(self) -> None:
        """Forget all tracks. This happens by itself when time jumps back."""
        self._forget()

    def _forget(self) -> None:
        self._table.reset()

    def _advance_to(self, time: float) -> Moment:
        if not math.isfinite(time):
            raise FrameError(f"time must be finite seconds, not {time}")
        if time < self._time:
            self._forget()
        self._watch_the_clock(time)
        moment, self._time = Moment(time, time - self._time), time
        return moment

    def _follow(self, boxes: HostArray, moment: Moment) -> tuple[HostArray, HostArray]:
        with self.id_counter.lock:
            return self._table.step(boxes, moment, self.settings, self.id_counter)

    def _watch_the_clock(self, time: float) -> None:
        self._repeats = self._repeats + 1 if time == self._time else 0
        problem = (
            f"the frames' stamps stand still at {time:.3f} s, so no velocity can be measured; "
            "have the driver stamp its messages, or with use_sim_time publish /clock"
        )
        self.warnings.set("stamps", problem if self._repeats >= _STANDING_FRAMES else None)


def padded(values: HostArray, count: int, fill: float) -> HostArray:
    """With rows for those beyond `max_tracks`."""
    if count == len(values):
        return values
    result = np.full((count, *values.shape[1:]), fill, values.dtype)
    result[: len(values)] = values
    return result


def placed(tracks: Tracks, like: Array) -> Tracks:
    """On the GPU, if `like` is."""
    if not on_device(like):
        return tracks
    columns = [None if column is None else start_upload(column) for column in vars(tracks).values()]
    wait()
    return Tracks(*columns)
