"""Follows a camera that turns suddenly, so that tracks in its picture keep their ids.

A pan moves all boxes alike and keeps their sizes. Every pairing of an old box with a new one of its size
proposes a shift, and the one that most boxes agree with wins, if they agree with it better than with none.
"""

import numpy as np

from ...gpu.arrays import HostArray
from ...tracking.types import Moment

_VOTERS = 16  # the best boxes
_LONGEST_GAP = 0.5  # seconds between two frames
_NEAR = 0.25  # in the metres of a box's scale
_SAME_SIZE = 0.2  # as a share
_FARTHEST_ALONE = 5.0  # metres that a single box may jump; beyond that it is somebody else


class Pan:
    def __init__(self) -> None:
        self._offset = 0j  # the pixels by which the picture has moved so far

    def follow(self, boxes: HostArray, moment: Moment, tracks: HostArray) -> complex:
        """Takes the offset out of the boxes, in place. Returns the pan's pixels a second.

        Tracks that were missed count too, so that their return is not taken for a pan.
        """
        boxes["place"] -= self._offset
        recent = tracks[moment.time - tracks["seen_at"] < _LONGEST_GAP][: 2 * _VOTERS]
        if not (moment.elapsed and len(boxes) and len(recent)):
            return 0
        shift = _most_agreed_shift(recent, boxes[:_VOTERS], moment.time)
        self._offset += shift
        boxes["place"] -= shift
        return shift / moment.elapsed


def _most_agreed_shift(old: HostArray, new: HostArray, time: float) -> complex:
    expected, scales = old["place"] + old["velocity"] * (time - old["seen_at"]), new["scale"]
    shifts = new["place"] - expected[:, None]
    # Against a pan counts any box that stayed, since a person's box changes its size as they move.
    stayed = (np.abs(shifts) < _NEAR * scales).any(axis=0).sum()
    if stayed == len(new):
        return 0
    is_alike = old["label"][:, None] == new["label"]
    for side in "length", "width":
        is_alike &= np.abs(old[side][:, None] - new[side]) <= _SAME_SIZE * new[side]
    olds, news = np.nonzero(is_alike)
    if not len(news):
        return 0

    proposals = shifts[olds, news]
    agrees = np.abs(proposals[:, None] - proposals) < _NEAR * scales[news]
    votes = np.minimum(*((agrees @ (one[:, None] == np.unique(one))).sum(axis=1) for one in (olds, news)))
    metres = np.abs(proposals) / scales[news]
    best = np.lexsort([metres, -votes])[0]
    is_most = votes[best] > stayed and 2 * votes[best] >= min(len(old), len(new))
    if not is_most or (votes[best] == 1 and (metres[best] > _FARTHEST_ALONE or max(len(old), len(new)) > 1)):
        return 0
    return complex(proposals[agrees[best]].mean())
