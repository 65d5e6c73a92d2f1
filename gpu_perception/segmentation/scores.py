"""Scores labels against SemanticKITTI's, by the classes of its single-scan benchmark."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..gpu.arrays import HostArray
from ..labels import MAX_LABEL, MOVING

CLASSES = (10, 11, 15, 18, 20, 30, 31, 32, 40, 44, 48, 49, 50, 51, 70, 71, 72, 80, 81)

_MERGED = {13: 20, 16: 20, 60: 40}  # bus and on-rails are other vehicles, and lane markings are road
_NONE = len(CLASSES)
_NOT_FOR_GROUND = (0, 1, 70)  # unlabelled, outliers, and vegetation, which may be either


def _class_numbers() -> HostArray:
    numbers = np.full(MAX_LABEL + 1, _NONE)
    numbers[list(CLASSES)] = range(len(CLASSES))
    for same in _MERGED, MOVING:
        numbers[list(same)] = numbers[list(same.values())]
    return numbers


_CLASS_NUMBERS = _class_numbers()


@dataclass
class Scores:
    """Counts of points, by what they are and what they were taken for. A share is None if nothing counts."""

    classes: HostArray = field(default_factory=lambda: np.zeros((_NONE, _NONE + 1), np.int64))
    ground: HostArray = field(default_factory=lambda: np.zeros((2, 2), np.int64))

    @classmethod
    def of(cls, found: HostArray, truth: HostArray, ground_labels: Sequence[int]) -> "Scores":
        counted = ~np.isin(truth, _NOT_FOR_GROUND)
        return cls(
            _confusion(_CLASS_NUMBERS[truth], _CLASS_NUMBERS[found], _NONE + 1)[:_NONE],
            _confusion(np.isin(truth[counted], ground_labels), np.isin(found[counted], ground_labels), 2),
        )

    def add(self, other: "Scores") -> None:
        self.classes += other.classes
        self.ground += other.ground

    @property
    def accuracy(self) -> float | None:
        return _share(self.classes.trace(), self.classes.sum())

    @property
    def ious(self) -> dict[int, float]:
        """By label, of the classes that occur or were found."""
        right = self.classes.diagonal()
        either = self.classes.sum(axis=1) + self.classes.sum(axis=0)[:_NONE] - right
        return {label: float(right[i] / either[i]) for i, label in enumerate(CLASSES) if either[i]}

    @property
    def ground_f1(self) -> float | None:
        return _share(2 * self.ground[1, 1], self.ground[1].sum() + self.ground[:, 1].sum())


def _confusion(truth: HostArray, found: HostArray, size: int) -> HostArray:
    return np.bincount(truth * size + found, minlength=size * size).reshape(size, size)


def _share(part: int, whole: int) -> float | None:
    return float(part / whole) if whole else None
