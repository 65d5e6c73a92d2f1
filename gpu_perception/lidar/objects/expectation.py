"""Where movers are expected, so that the clusterer can keep them apart from what they touch."""

import numpy as np

from ...frames.labels import STRUCTURE
from ...gpu.arrays import HostArray
from ..classes import BICYCLE
from ..clustering.types import Box
from ..clustering.whole.constants import MOST_MOVERS, STRIDE
from .scan import Findings
from .viewpoint import Viewpoint

AFTER_STOPPING = 3.0  # seconds for which a mover is still expected to stand apart
SLIMMEST = STRIDE / 2  # of an intruder


def find_intruders(tracks: HostArray, found: Findings, view: Viewpoint) -> HostArray:
    """Someone who comes along a wall is a part of it, but stands where the sensor has seen through before.

    Returns a record for each, as if they had a track.
    """
    rows = np.flatnonzero(np.isfinite(found.intruders[0]))
    is_new = (tracks["label"][rows] == STRUCTURE) | (found.parted[rows] > 0) & (tracks["moved_at"][rows] == 0)
    if not is_new.any():
        return tracks[:0]
    ends, axes = found.intruders[:, rows].astype(float), found.axes
    is_new &= (ends[2:] - ends[:2]).max(axis=0) < BICYCLE.limits.longest
    rows, low, high = rows[is_new], ends[:2, is_new], ends[2:, is_new]
    intruders = tracks[rows]
    intruders["centre"] = view.place + axes[rows] * ((low[0] + high[0]) + 1j * (low[1] + high[1])) / 2
    intruders["along"], intruders["across"] = np.maximum(high - low + [[SLIMMEST / 2], [0]], SLIMMEST / 2)
    intruders["heading"] = axes[rows]
    return intruders


def expected_boxes(tracks: HostArray, intruders: HostArray, time: float, view: Viewpoint) -> list[Box]:
    """Of those that move or did a moment ago, and of the intruders that are none of them."""
    rested = time - tracks["born_at"] - tracks["moved_at"]
    is_expected = (tracks["moved_at"] > 0) & (rested < AFTER_STOPPING) & (tracks["misses"] < 3)
    tracks = tracks[np.flatnonzero(is_expected & (tracks["label"] != STRUCTURE))[:MOST_MOVERS]]
    tracks["centre"] += (time - tracks["seen_at"]) * tracks["velocity"] * tracks["moving"]
    if len(intruders):
        is_apart = np.abs(intruders["centre"][:, None] - tracks["centre"]) > tracks["along"] / 2 + SLIMMEST
        tracks = np.concatenate([tracks, intruders[is_apart.all(axis=1)][:MOST_MOVERS]])
    x, y, z = view.transform.undo(np.array([tracks["centre"].real, tracks["centre"].imag, tracks["z"]]).T).T
    columns = (
        x,
        y,
        z,
        tracks["along"],
        tracks["across"],
        tracks["height"],
        np.angle(tracks["heading"] / view.turn),
    )
    return [Box(*row) for row in np.array(columns).T.tolist()]
