"""Finds out whether a sensor's points are skewed as their times say.

A driver may have deskewed a cloud and left its times in, and some lasers list their rays in reverse. So
scans are aligned in each way, until one clearly fits best. Until then they are left as they are.
"""

import numpy as np

from ...frames import twist
from ...gpu.arrays import HostArray
from ..paired_test import PairedTest
from .evidence import Evidence
from .local_map import LocalMap
from .types import Guess

_FACTORS = 0, 1, -1  # as it is; as its times say; in reverse
_TELLING = 0.1  # cells; a smaller skew is lost in the noise
_STEADY = 0.3  # the share by which a sweep may differ from the last; while that changes, it is badly known
_EAGER_TRIES = 20  # a try takes three alignments, so after these they get ever rarer


class Skew:
    def __init__(self) -> None:
        self.factor = 0
        """On the sweep, for deskewing."""
        self._test = PairedTest(len(_FACTORS))
        self._last_sweep = np.zeros(6)
        self._tries = self._pause = 0

    def learn(self, local_map: LocalMap, evidence: Evidence, sweep: HostArray) -> bool:
        """From the map's loaded scan. Returns whether the factor has changed."""
        if self.factor or (size := evidence.distance(sweep)) < _TELLING * evidence.cell:
            return False
        change, self._last_sweep = sweep - self._last_sweep, sweep
        self._pause -= 1
        if self._pause > 0 or evidence.distance(change) > _STEADY * size:
            return False
        self._tries += 1
        self._pause = max(self._tries - _EAGER_TRIES, 0) ** 2

        guess = Guess(evidence.pose, *twist.lengths(sweep / 2))
        self._test.add(np.array([local_map.align_with_one(guess, sweep, factor).fits for factor in _FACTORS]))
        if (winner := self._test.winner()) is not None:
            self.factor, self._test = _FACTORS[winner], PairedTest(len(_FACTORS))
        return bool(self.factor)
