"""Scores labels against the truth: the ground, and the classes of SemanticKITTI's single-scan benchmark."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ...frames.labels import MAX_LABEL, MOVING, NOT_GROUND, SEMANTIC_KITTI, UNDERGROUND
from ...gpu.arrays import HostArray

CLASSES = (10, 11, 15, 18, 20, 30, 31, 32, 40, 44, 48, 49, 50, 51, 70, 71, 72, 80, 81)

_MERGED = {13: 20, 16: 20, 60: 40}  # bus and on-rails are other vehicles, and lane markings are road
_NONE = len(CLASSES)


def _class_numbers() -> HostArray:
    numbers = np.full(MAX_LABEL + 1, _NONE)
    numbers[list(CLASSES)] = range(len(CLASSES))
    for same in _MERGED, MOVING:
        numbers[list(same)] = numbers[list(same.values())]
    return numbers


_CLASS_NUMBERS = _class_numbers()


@dataclass(frozen=True)
class Truth:
    """What the true labels mean. The defaults are SemanticKITTI's."""

    ground: Sequence[int] = (40, 44, 48, 49, 60, 72)
    ignored: Sequence[int] = (0, 1, 70)
    """Unlabelled points, outliers, and vegetation, which may be either."""
    objects: Sequence[int] | None = (10, 11, 13, 15, 16, 18, 20, 30, 31, 32, *MOVING)
    """Vehicles and people. None: all that is neither ground nor ignored."""


def foreign_labels(labels: HostArray) -> list[int]:
    """Those that SemanticKITTI lacks, if they are more than a few stray points."""
    foreign = labels[~np.isin(labels, [0, NOT_GROUND, *SEMANTIC_KITTI.names])]
    return np.unique(foreign).tolist() if len(foreign) > 0.02 * len(labels) else []


@dataclass
class Scores:
    """Counts of points, by what they are and what they were taken for. A share is None if nothing counts."""

    classes: HostArray = field(default_factory=lambda: np.zeros((_NONE, _NONE + 1), np.int64))
    ground: HostArray = field(default_factory=lambda: np.zeros((2, 2), np.int64))
    objects: HostArray = field(default_factory=lambda: np.zeros(2, np.int64))
    """Their points that were kept, and those that were taken for the ground or for under it."""

    @classmethod
    def of(cls, found: HostArray, ground_labels: Sequence[int], truth: HostArray, meaning: Truth) -> "Scores":
        called_ground, is_ground = np.isin(found, ground_labels), np.isin(truth, meaning.ground)
        counted = is_ground | ~np.isin(truth, meaning.ignored)
        is_object = counted & ~is_ground if meaning.objects is None else np.isin(truth, meaning.objects)
        return cls(
            _confusion(_CLASS_NUMBERS[truth], _CLASS_NUMBERS[found], _NONE + 1)[:_NONE],
            _confusion(is_ground[counted], called_ground[counted], 2),
            np.bincount((called_ground | (found == UNDERGROUND))[is_object], minlength=2),
        )

    def add(self, other: "Scores") -> None:
        self.classes += other.classes
        self.ground += other.ground
        self.objects += other.objects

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

    @property
    def lost(self) -> float | None:
        """The share of the objects' points that a robot would not see."""
        return _share(self.objects[1], self.objects.sum())


def _confusion(truth: HostArray, found: HostArray, size: int) -> HostArray:
    return np.bincount(truth * size + found, minlength=size * size).reshape(size, size)


def _share(part: int, whole: int) -> float | None:
    return float(part / whole) if whole else None
