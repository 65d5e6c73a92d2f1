"""Pairs tracks and boxes on the GPU. The kernels read and write the few of them on the host."""

import numpy as np

from ..gpu.arrays import HostArray
from ..gpu.program import Kernel, Program
from .model import CONSTANTS
from .table import BOX_COLUMNS, PAIR
from .types import MOST_TRACKED

_STEPS = Kernel("take_boxes"), Kernel("offer_boxes"), Kernel("accept_offers")


class CudaPairing:
    def __init__(self) -> None:
        self._program = program = Program("tracking/pairs.cu", _STEPS, **CONSTANTS)
        most = 3 * MOST_TRACKED  # tracks that were seen and unseen, and then the boxes
        program.reserve(boxes=most, offers=most)
        self._given = program.output("given", (most, BOX_COLUMNS), np.float64, device=False)
        self._pairs = program.output("pairs", (MOST_TRACKED,), PAIR, device=False)

    def pair(self, tracks: HostArray, boxes: HostArray) -> HostArray:
        """The result lasts until the next call."""
        job = self._program.job
        job.track_count, job.box_count = len(tracks), len(boxes)
        np.concatenate([tracks, boxes], out=self._given[: len(tracks) + len(boxes)])
        self._program.run()
        return self._pairs[: len(boxes)]
