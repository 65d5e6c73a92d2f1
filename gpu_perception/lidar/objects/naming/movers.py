"""How a scan's clusters move, before they have been tracked: as the last scan's movers that are due there."""

from typing import NamedTuple

import numpy as np

from ....frames import Transform
from ....gpu.arrays import HostArray, to_host
from ....tracking import Tracks
from .types import Matches

_LONGEST_GAP, _NEAR = 0.5, 1.5  # seconds; metres


class Movers(NamedTuple):
    last: Matches
    tracks: Tracks

    def fill_in(
        self, velocities: HostArray, boxes: HostArray, time: float, to_fixed: Transform | None
    ) -> None:
        rows, elapsed = to_host(self.tracks.moving).nonzero()[0], time - self.last.time
        if not (len(rows) and 0 <= elapsed < _LONGEST_GAP):
            return
        own = to_host(self.tracks.velocities).take(rows, axis=0)
        places = to_host(self.last.clusters.boxes).take(rows, axis=0)[:, :3] + elapsed * own
        if (before := self.last.to_fixed) and to_fixed:
            places, own = to_fixed.undo(before.apply(places)), own @ (before.rotation.T @ to_fixed.rotation)
        distances = np.hypot(places[:, :1] - boxes[:, 0], places[:, 1:2] - boxes[:, 1])
        is_near = distances.min(axis=1) < _NEAR
        velocities[distances.argmin(axis=1)[is_near]] = own[is_near, :2]
