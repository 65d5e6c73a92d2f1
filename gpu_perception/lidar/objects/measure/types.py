"""What is asked about each object, and what is found. Both are along the fixed frame's axes."""

from typing import NamedTuple

import numpy as np

from ....gpu.arrays import HostArray

SUBJECT = np.dtype(  # as in job.cuh
    [
        ("id", np.int32),
        ("length", np.float32),
        ("lag", np.float32),  # it is compared with the oldest keyframe within this time, or else the newest
        ("is_suspect", np.int32),  # then it is registered even without evidence
        ("velocity", np.complex64),
        ("acceleration", np.complex64),
        ("axis", np.complex64),  # of its outline
    ]
)
COLUMNS = 16  # of a measurement


def subjects_of(tracks: HostArray, lags: HostArray, rows: HostArray, axes: HostArray) -> HostArray:
    subjects = np.zeros(len(tracks), SUBJECT)
    for name in "id", "length", "velocity", "acceleration", "axis":
        subjects[name] = tracks[name]
    subjects["lag"], subjects["is_suspect"], subjects["axis"][rows] = lags, tracks["belief"] > 0, axes
    return subjects


class Measurements(NamedTuple):
    evidence: HostArray
    """The greatest share of its points that free space shows to have moved; 0 if that is too small."""
    lag: HostArray
    """The age of the keyframe that the rest compares it with; 0 if there is none."""
    unmoved: HostArray
    """The share of its points that lie where that keyframe had a surface."""
    misfit_at_rest: HostArray
    """From 0 to 1, as the next. It is 0 if the object was not registered."""
    misfit: HostArray
    contradiction: HostArray
    """The share of its points that, shifted back, lie where that keyframe saw through.

    If the shift is longer than the object, also `unmoved`.
    """
    shift: HostArray
    """Complex."""
    outlines: HostArray
    """(4, m), from the sensor: its least places along and across its axis, and then the greatest."""
    intruders: HostArray
    """The same of those that lie where a keyframe saw through; infinite if they are too few."""

    @classmethod
    def of(cls, table: HostArray) -> "Measurements":
        """From the struct Measurement's members, a row for each."""
        table = table.astype(float, order="C")
        return cls(*table[:6], table[6] + 1j * table[7], table[8:12], table[12:])  # type: ignore[call-arg]
