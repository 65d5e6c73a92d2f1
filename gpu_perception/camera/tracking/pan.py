"""Follows a camera that turns suddenly, so that tracks in its picture keep their ids.

A pan moves all boxes alike and keeps their sizes. Every pairing of an old box with a new one of its size
proposes a shift, and the one that most boxes agree with wins, if they agree with it better than with none.
"""

import numpy as np

from ...gpu.arrays import HostArray
from ...tracking import sighting

_VOTERS = 16  # the best boxes
_LONGEST_GAP = 0.5  # seconds between two frames
_NEAR = 0.25  # in the metres of `sighting.SCALE`
_SAME_SIZE = 0.2  # as a share
_FARTHEST_ALONE = 5.0  # metres that a single box may jump; beyond that it is somebody else
_ID, _SEEN_AT, _VX, _VY = range(sighting.COLUMNS, sighting.COLUMNS + 4)
_PLACE, _SIZE = slice(sighting.X, sighting.Y + 1), slice(sighting.LENGTH, sighting.WIDTH + 1)


class Pan:
    def __init__(self) -> None:
        self.offset = np.zeros(2)
        """The pixels by which the picture has moved so far."""
        self._recent = np.empty((0, _VY + 1))

    def follow(self, sightings: HostArray, time: float, elapsed: float) -> HostArray:
        """Takes the offset out of the sightings, in place. Returns the pan's pixels a second."""
        sightings[:, _PLACE] -= self.offset
        if not (0 < elapsed < _LONGEST_GAP and len(sightings) and len(self._recent)):
            return np.zeros(2)
        shift = _most_agreed_shift(self._recent, sightings[:_VOTERS], time)
        self.offset += shift
        sightings[:, _PLACE] -= shift
        return shift / elapsed

    def note(self, sightings: HostArray, ids: HostArray, velocities: HostArray, time: float) -> None:
        """Those that were missed are kept for a moment, so that their return is not taken for a pan."""
        seen = np.column_stack([sightings, ids, np.full(len(ids), time), velocities])[:_VOTERS]
        missed = (self._recent[:, _ID, None] != ids).all(axis=1) & (
            time - self._recent[:, _SEEN_AT] < _LONGEST_GAP
        )
        self._recent = np.concatenate([seen, self._recent[missed][:_VOTERS]])


def _most_agreed_shift(old: HostArray, new: HostArray, time: float) -> HostArray:
    expected = old[:, _PLACE] + old[:, _VX:] * (time - old[:, _SEEN_AT, None])
    scales = new[:, sighting.SCALE]
    shifts = new[:, _PLACE] - expected[:, None]
    # Against a pan counts any box that stayed, since a person's box changes its size as they move.
    stayed = (np.abs(shifts).max(axis=2) < _NEAR * scales).any(axis=0).sum()
    if stayed == len(new):
        return np.zeros(2)
    is_alike = (np.abs(old[:, None, _SIZE] - new[:, _SIZE]) <= _SAME_SIZE * new[:, _SIZE]).all(axis=2)
    olds, news = np.nonzero(is_alike & (old[:, None, sighting.CLASS] == new[:, sighting.CLASS]))
    if not len(news):
        return np.zeros(2)

    proposals = shifts[olds, news]
    agrees = np.abs(proposals[:, None] - proposals).max(axis=2) < _NEAR * scales[news]
    votes = np.minimum(*((agrees @ (one[:, None] == np.unique(one))).sum(axis=1) for one in (olds, news)))
    metres = np.abs(proposals).max(axis=1) / scales[news]
    best = np.lexsort([metres, -votes])[0]
    is_most = votes[best] > stayed and 2 * votes[best] >= min(len(old), len(new))
    if not is_most or (votes[best] == 1 and (metres[best] > _FARTHEST_ALONE or max(len(old), len(new)) > 1)):
        return np.zeros(2)
    return proposals[agrees[best]].mean(axis=0)
