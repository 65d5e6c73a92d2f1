"""Decides between hypotheses by how well the same samples fit under each."""

import numpy as np

from ..gpu.arrays import HostArray

_SURE = 3.0  # standard deviations


class PairedTest:
    def __init__(self, hypotheses: int) -> None:
        self._leads = np.zeros((hypotheses, hypotheses))
        self._variances = np.zeros((hypotheses, hypotheses))

    def add(self, fits: HostArray) -> None:
        """(hypotheses, samples), each from 0 to 1."""
        differences = fits[:, None] - fits
        self._leads += differences.sum(axis=2)
        self._variances += (differences**2).sum(axis=2)

    def winner(self) -> int | None:
        """The one that is surely better than all others."""
        wins = (self._leads > _SURE * np.sqrt(self._variances) + 1).sum(axis=1)
        return int(wins.argmax()) if wins.max() == len(wins) - 1 else None
