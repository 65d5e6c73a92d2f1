"""What the trackers for clusters and for poses share."""

import math
from typing import Generic, TypeVar

import numpy as np

from ..core.errors import FrameError
from ..gpu.arrays import Array, HostArray, on_device, start_upload, wait
from ..gpu.stage import Stage, exclusive
from .ids import IdCounter
from .types import Moment, Tracks, TrackSettings

S = TypeVar("S", bound=TrackSettings)

_STANDING_FRAMES = 3  # a stamp that comes twice may be a frame that was sent again


class Tracker(Stage[S], Generic[S]):
    def _set_up(self) -> None:
        self._time, self._repeats = -math.inf, 0
        self.id_counter = IdCounter()
        """Give a new tracker an old one's, and it will use none of the old one's ids."""

    @exclusive
    def reset(self) -> None:
        """Forget all tracks. This happens by itself when time jumps back."""
        self._forget()

    def _forget(self) -> None:
        raise NotImplementedError

    def _advance_to(self, time: float, viewpoint: tuple[float, float] | None = None) -> Moment:
        if not math.isfinite(time):
            raise FrameError(f"time must be finite seconds, not {time}")
        if time < self._time:
            self._forget()
        self._watch_the_clock(time)
        moment, self._time = Moment(time, min(time - self._time, 1e6), viewpoint), time
        return moment

    def _watch_the_clock(self, time: float) -> None:
        self._repeats = self._repeats + 1 if time == self._time else 0
        problem = (
            f"the frames' stamps stand still at {time:.3f} s, so no velocity can be measured; "
            "have the driver stamp its messages, or with use_sim_time publish /clock"
        )
        self.warnings.set("stamps", problem if self._repeats >= _STANDING_FRAMES else None)


def padded(values: HostArray, count: int, fill: float) -> HostArray:
    """A copy, with rows for those beyond `max_tracks`."""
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
