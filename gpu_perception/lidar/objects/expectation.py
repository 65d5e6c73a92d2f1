"""Where movers are expected, so that the clusterer can keep them apart from what they touch."""

import cmath
from typing import NamedTuple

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


class Expected(NamedTuple):
    """A box in the fixed frame. There are few, so they are handled in plain Python."""

    centre: complex
    z: float
    heading: complex
    along: float
    across: float
    height: float


_FIELDS = ["born_at", "moved_at", "seen_at", "misses", "label", "velocity", "moving", *Expected._fields]


def find_intruders(tracks: HostArray, found: Findings, view: Viewpoint) -> list[Expected]:
    """Someone who comes along a wall is a part of it, but stands where the sensor has seen through before."""
    count, intruders = len(found.parted), []
    is_new = (tracks["label"][:count] == STRUCTURE) | (found.parted > 0) & (tracks["moved_at"][:count] == 0)
    for row in (is_new & np.isfinite(found.intruders[0])).nonzero()[0].tolist():
        back, right, front, left = found.intruders[:, row].tolist()
        if max(front - back, left - right) < BICYCLE.limits.longest:
            track, axis = tracks[row], complex(found.axes[row])
            centre = view.place + axis * complex(back + front, right + left) / 2
            along, across = front - back + SLIMMEST / 2, max(left - right, SLIMMEST / 2)
            intruders.append(Expected(centre, float(track["z"]), axis, along, across, float(track["height"])))
    return intruders


def expected_boxes(tracks: HostArray, intruders: list[Expected], time: float, view: Viewpoint) -> list[Box]:
    """Of those that move or did a moment ago, and of the intruders that are none of them."""
    movers = [
        Expected(centre + (time - seen_at) * velocity * moving, *shape)
        for born_at, moved_at, seen_at, misses, label, velocity, moving, centre, *shape in (
            tracks.take(tracks["moved_at"].nonzero()[0])[_FIELDS].tolist()
        )
        if time - born_at - moved_at < AFTER_STOPPING and misses < 3 and label != STRUCTURE
    ][:MOST_MOVERS]
    apart = [
        one
        for one in intruders
        if all(abs(one.centre - mover.centre) > mover.along / 2 + SLIMMEST for mover in movers)
    ]
    if not (expected := movers + apart[:MOST_MOVERS]):
        return []
    places = np.array([(one.centre.real, one.centre.imag, one.z) for one in expected])
    return [
        Box(x, y, z, one.along, one.across, one.height, cmath.phase(one.heading / view.turn))
        for one, (x, y, z) in zip(expected, view.transform.undo(places).tolist(), strict=True)
    ]
