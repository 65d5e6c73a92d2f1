"""Measures a scene, and gives the settings that suit it. Lengths are metres.

One number does most of it: how far the sensor sees. Rooms have small things close together, and streets have
large ones with windows. The settings slide from those for one to those for the other.
"""

import math
from typing import Any

import numpy as np

from ...frames import Cloud, Column
from ...frames.sampling import sample
from ...gpu.arrays import HostArray

_REACH = 8.0, 16.0  # of a room and of a street: nine in ten returns above the floor are nearer
_SLIDING = {"tolerance": (0.18, 0.35), "join_gap": (0.1, 0.5), "max_height_above_ground": (2.0, 3.5)}
_LEAST_ANGLE = 2.2  # degrees; dense beams need that too, on bonnets and windows
_LAYER = 0.25  # a ceiling lies within one, and lamps hang so far below it
_DRAWS = np.random.default_rng(0).integers(2**32, size=2000)  # of the points that are looked at
_PERIOD, _SETTLING = 0.5, 1.5  # seconds


class SceneFit:
    def __init__(self) -> None:
        self._time, self._openness = math.inf, 0.0

    def settings(self, cloud: Cloud, heights: Column | None, time: float) -> dict[str, Any]:
        """For the clusterer and the tracker. Empty if the last ones still hold."""
        elapsed = time - self._time
        if 0 <= elapsed < _PERIOD or not len(cloud):
            return {}
        columns = [*map(cloud.column, "xyz"), *filter(None, [heights])]
        with np.errstate(all="ignore"):
            values = np.array(sample(columns, _DRAWS * len(cloud) >> 32), float)
            xyz, above = values[:3], values[3] if heights else np.full(len(_DRAWS), np.nan)
            ranges = np.sqrt((xyz * xyz).sum(axis=0))
        is_valid = (ranges > 0) & (ranges < np.inf)
        standing = np.sort(ranges[is_valid & ~(above < _LAYER)])

        openness = np.interp(standing[len(standing) * 9 // 10], _REACH, [0, 1]) if len(standing) else 1
        self._openness += (openness - self._openness) * (
            -math.expm1(-elapsed / _SETTLING) if elapsed > 0 else 1
        )
        self._time = time
        # In steps, so that noise changes nothing.
        share = round(self._openness * 8) / 8
        fitted: dict[str, Any] = {name: low + share * (high - low) for name, (low, high) in _SLIDING.items()}
        highest = min(fitted["max_height_above_ground"], _ceiling(above[is_valid]) - _LAYER)
        return fitted | {
            "max_height_above_ground": highest if heights else None,
            "angular_tolerance": max(_LEAST_ANGLE, 1.1 * _beam_spacing(xyz[2, is_valid] / ranges[is_valid])),
            "remember_size": share > 0.5,
        }


def _ceiling(heights: HostArray) -> float:
    """The lowest layer over people's heads that holds far more returns than the one below it."""
    bottoms, heights = np.arange(2.0, 4.0, _LAYER / 5), np.sort(heights)
    below, start, end = (np.searchsorted(heights, bottoms + layers * _LAYER) for layers in (-1, 0, 1))
    found = np.flatnonzero(end - start > 3 * (start - below) + len(heights) / 100)
    return round(float(heights[(start + end)[found[0]] // 2]), 1) if len(found) else math.inf


def _beam_spacing(sines: HostArray) -> float:
    """In degrees; 0 unless the returns lie in a few rings."""
    gaps = np.diff(np.sort(np.degrees(np.arcsin(sines.clip(-1, 1)))))
    wide = gaps[gaps > 1]
    return min(round(float(np.median(wide)), 1), 15) if len(wide) > 2 and wide.sum() > 0.8 * gaps.sum() else 0
