"""Decides which objects move, and filters their velocities: the counterpart of velocity.cuh.

An object is still unless free space has shown that it moved, and a shift fits its points clearly better
than standing does. Doubtful measurements must repeat, and one bad one does not stop a mover.
"""

import numpy as np

from ....gpu.arrays import HostArray
from ....tracking import sighting
from . import rules as r
from .measurement import Measurements
from .observation import Observation


def best_lags(lengths: HostArray, speeds: HostArray) -> HostArray:
    return np.maximum(r.USUAL_LAG, r.TELLING_SHIFT * lengths / np.maximum(speeds, 1)).astype(np.float32)


def update_from_points(objects: HostArray, found: Measurements, seen: Observation) -> None:
    time, slowest = seen.moment.time, seen.slowest_speed
    measured, is_fresh = found.vx + 1j * found.vy, found.fresh_evidence > 0
    is_fast, fits = np.abs(measured) > slowest, (found.lag > 0) & (found.misfit < r.WORST_FIT)
    shows = is_fresh | (found.evidence > 0) & (np.abs(measured) * found.lag < r.UNSEEN_SHIFT)
    objects["evidence_at"][shows & (seen.sightings[:, sighting.LENGTH] > r.THINNEST)] = time
    is_better = (found.misfit < r.BETTER_FIT * found.misfit_at_rest) | is_fresh & objects["moving"]
    is_proven = (found.contradiction <= found.evidence / 2) & (
        objects["evidence_at"] > time - r.EVIDENCE_LASTS
    )
    moves = is_fast & fits & is_better & is_proven
    is_clear = (found.evidence > r.CLEAR_EVIDENCE) & (found.misfit < r.CLEAR_FIT * found.misfit_at_rest)
    is_clear &= seen.sizes >= r.CLEAR_POINTS

    belief = objects["belief"]
    variance = objects["variance"] + (r.ACCELERATION * (time - objects["seen_at"])) ** 2
    variance[belief == 0] = r.FIRST_SPEED**2
    noise = (r.SHIFT_NOISE + r.SHIFT_NOISE_PER_MISFIT * found.misfit) / np.maximum(found.lag, 1e-9)
    gain = (moves | fits & ~is_fast) * variance / (variance + noise * noise)
    objects["velocity"] += gain * (measured - objects["velocity"])
    objects["variance"] = variance * (1 - gain)

    belief[:] = np.clip(belief + np.where(moves, 1 + is_clear, -1), 0, r.MOST_BELIEF)
    convinced = (belief >= r.CONVINCED) | objects["moving"] & (belief > 0)
    objects["moving"] = convinced & (np.abs(objects["velocity"]) > slowest)


def update_from_boxes(objects: HostArray, velocities: HostArray, time: float) -> None:
    """For clusters that come without their points."""
    objects["velocity"], objects["variance"] = velocities, _unnoticed_speed(time - objects["born_at"]) ** 2
    objects["moving"] = np.abs(velocities) > r.SLOWEST


def standard_deviations(objects: HostArray, ages: HostArray, slowest: float) -> HostArray:
    """Of the velocity along each axis. A suspected velocity that is reported as 0 is all error."""
    suspected = np.where(objects["belief"] > 0, np.abs(objects["velocity"]), 0)
    if_still = np.maximum(suspected, _unnoticed_speed(ages))
    return np.hypot(np.where(objects["moving"], np.sqrt(objects["variance"]), if_still), slowest / 2)


def _unnoticed_speed(ages: HostArray) -> HostArray:
    return 1 / (1 / r.FIRST_SPEED + ages / r.UNNOTICED)
