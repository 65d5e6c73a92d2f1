"""Decides which objects move. Each frame's measurements add to a track's belief, or take from it.

A box's centre jumps as the view changes, and a wall's visible part drives along with the robot. So an object
is still until its points have left or entered free space and fit better when shifted, or until it has come
a long way for its size. The latter is all that shows of a far one.
"""

import numpy as np

from ...frames.labels import STRUCTURE
from ...gpu.arrays import HostArray
from ...tracking.table import fuse
from ..classes import CAR, LORRY
from .measure import Measurements

# Odometry drifts with the robot's speed, and then everything seems to creep.
SLOWEST, SLOWEST_PER_ROBOT_SPEED, SLOWEST_AT_MOST = 0.35, 0.1, 0.9
USUAL_LAG, TELLING_SHIFT = 0.25, 0.15  # see lags_for
SHIFT_NOISE, SHIFT_NOISE_PER_MISFIT = 0.03, 0.2
WORST_FIT, UNMOVED = 0.75, 0.25  # see Measurements
SLIVER = 0.2

# Log-odds.
FOR_SHARE, FOR_TRAVEL, AGAINST = 4.0, 0.8, 0.7
CONVINCED, MOST_BELIEF = 1.5, 3.0


def slowest_speed(robot_speed: float) -> float:
    """That can be told from standing still."""
    return min(SLOWEST + SLOWEST_PER_ROBOT_SPEED * robot_speed, SLOWEST_AT_MOST)


def lags_for(tracks: HostArray) -> HostArray:
    """How old a scan each is compared with. A side that slides along itself shows only at its ends."""
    return np.maximum(TELLING_SHIFT * tracks["length"] / np.maximum(np.abs(tracks["velocity"]), 1), USUAL_LAG)


def update_motion(tracks: HostArray, found: Measurements, robot_velocity: complex) -> None:
    lengths, is_registered = tracks["length"], found.misfit_at_rest > 0
    is_a_rail = (lengths > LORRY.limits.longest) & (tracks["height"] < CAR.limits.lowest)
    may_move = (tracks["label"] != STRUCTURE) & ~is_a_rail
    # Only the ends of a bus show that it moves, so a smaller share counts, and its shift is less sure.
    excess = np.maximum(lengths / CAR.limits.longest - 1, 0)
    free_space = (found.evidence - 2 * found.contradiction) * (1 + 2 * excess)
    better = 1 - found.misfit / np.maximum(found.misfit_at_rest, 1e-9)
    # The same rays on a sliding side fit best at rest. Then all that is known is that it has left its place.
    is_stuck = (found.evidence > found.unmoved + UNMOVED) & (np.abs(found.shift) < 2 * SHIFT_NOISE) & may_move
    tracks["vv"] += is_stuck * found.evidence
    fits = is_registered & (found.misfit < WORST_FIT) & (free_space >= 0) & may_move & ~is_stuck
    stands = ~is_registered & (found.unmoved > UNMOVED) | ~may_move
    noise = SHIFT_NOISE + SHIFT_NOISE_PER_MISFIT * np.where(fits, found.misfit, 1 - found.unmoved)
    fuse(
        tracks,
        found.shift * fits,
        found.lag * (fits | stands) * (1 - tracks["is_shared"]),
        noise + excess * may_move,
    )

    slowest, was_moving, speeds = (
        slowest_speed(abs(robot_velocity)),
        tracks["moving"] > 0,
        np.abs(tracks["velocity"]),
    )
    has_shifted = fits & (np.abs(found.shift) > slowest * found.lag) & (was_moving | (found.evidence > 0))
    shown = np.minimum(FOR_SHARE * better, CONVINCED) + np.minimum(FOR_SHARE * free_space, 1)
    score = has_shifted * (shown + AGAINST * was_moving)

    # The slivers that single rays cut from a wall travel too, at the robot's speed or in leaps.
    np.copyto(tracks["rested_at"], tracks["place"], where=stands | (tracks["hits"] == 1))
    has_travelled = np.abs(tracks["place"] - tracks["rested_at"]) > 1.5 * lengths + 1
    is_steady = np.minimum(speeds, np.abs(tracks["velocity"] - robot_velocity)) > 3 * np.sqrt(tracks["vv"])
    score += (FOR_TRAVEL + AGAINST) * (has_travelled & is_steady & (lengths > SLIVER) & (tracks["hits"] > 3))

    belief = tracks["belief"] = np.clip(tracks["belief"] + score - AGAINST, 0, MOST_BELIEF)
    tracks["moving"] = may_move & (speeds > slowest) & (belief > np.where(was_moving, 0, CONVINCED))


def standard_deviations(tracks: HostArray, slowest: float) -> HostArray:
    """Of the velocity along each axis. A suspected velocity that is reported as 0 is all error."""
    suspected = np.abs(tracks["velocity"]) * (1 - tracks["moving"])
    return np.sqrt(tracks["vv"] + suspected * suspected + slowest * slowest / 4)
