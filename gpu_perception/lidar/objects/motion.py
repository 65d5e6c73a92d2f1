"""Decides which objects move. Each frame's measurements add to a track's belief, or take from it.

A box's centre jumps as the view changes, and a wall's visible part drives along with the robot. So an object
is still until its points have left or entered free space and fit better when shifted, or until it has come
a long way for its size. The latter is all that shows of a far one.
"""

import numpy as np

from ...frames.labels import STRUCTURE
from ...gpu.arrays import HostArray
from ...tracking.table import fuse
from ..classes import CAR, LORRY, RUNNING_SPEED
from .measure import Measurements

# Odometry drifts with the robot's speed, and then everything seems to creep.
SLOWEST, SLOWEST_PER_ROBOT_SPEED, SLOWEST_AT_MOST = 0.35, 0.1, 0.9
USUAL_LAG, TELLING_SHIFT = 0.25, 0.15  # see lags_for
SHIFT_NOISE, SHIFT_NOISE_PER_MISFIT = 0.03, 0.2
UNMOVED, SLIDING = 0.25, 0.1  # shares; see Measurements
SLIVER = 0.2

# Log-odds.
FOR_SHARE, FOR_TRAVEL, AGAINST = 4.0, 1.5, 0.7
CONVINCED, MOST_BELIEF = 1.5, 3.0


def slowest_speed(robot_speed: float) -> float:
    """That can be told from standing still."""
    return min(SLOWEST + SLOWEST_PER_ROBOT_SPEED * robot_speed, SLOWEST_AT_MOST)


def lags_for(tracks: HostArray) -> HostArray:
    """How old a scan each is compared with. A side that slides along itself shows only at its ends."""
    return np.maximum(TELLING_SHIFT * tracks["length"] / np.maximum(np.abs(tracks["velocity"]), 1), USUAL_LAG)


def update_motion(tracks: HostArray, found: Measurements, robot_velocity: complex) -> None:
    lengths, was_moving = tracks["length"], tracks["moving"] > 0
    may_move = (tracks["label"] != STRUCTURE) & ~_is_a_rail(tracks)
    excess = _excess_length(tracks)
    free_space = _net_evidence(found) * (1 + 2 * excess)
    better, distances = 1 - found.misfit / np.maximum(found.misfit_at_rest, 1e-9), np.abs(found.shift)

    is_stuck, slides = _is_stuck(found) & may_move, _slides(tracks, found)
    tracks["vv"] += is_stuck * found.evidence
    fits = (found.misfit_at_rest > 0) & (free_space >= 0) & may_move & ~is_stuck
    fits &= (lengths > SLIVER) | (distances < RUNNING_SPEED * found.lag)  # any sliver fits any other
    stands = (found.misfit_at_rest == 0) & (found.unmoved > UNMOVED) | ~may_move

    noise = SHIFT_NOISE + SHIFT_NOISE_PER_MISFIT * np.where(fits, found.misfit, 1 - found.unmoved)
    noise = noise / np.where(slides, np.clip(3 * better, 0.1, 1), 1) + excess * may_move
    fuse(tracks, found.shift * fits, found.lag * (fits | stands), noise)

    slowest, speeds = slowest_speed(abs(robot_velocity)), np.abs(tracks["velocity"])
    has_shifted = fits & (distances > np.maximum(slowest, speeds / 3) * found.lag)
    has_shifted &= was_moving | (found.evidence > 0)
    shown = np.minimum(FOR_SHARE * better, CONVINCED) + np.minimum(FOR_SHARE * free_space, 1)
    score = has_shifted * shown + AGAINST * (has_shifted & was_moving | slides)
    score += FOR_TRAVEL * _has_travelled(tracks, stands | _is_on_an_old_surface(found), robot_velocity)

    belief = tracks["belief"] = np.clip(tracks["belief"] + score - AGAINST, 0, MOST_BELIEF)
    is_believed = belief > np.where(was_moving, 0, CONVINCED)
    tracks["moving"] = may_move & is_believed & (speeds > slowest)


def _is_a_rail(tracks: HostArray) -> HostArray:
    return (tracks["length"] > LORRY.limits.longest) & (tracks["height"] < CAR.limits.lowest)


def _excess_length(tracks: HostArray) -> HostArray:
    """In car lengths. Only its ends show that a bus moves: a smaller share counts, and a shift less."""
    return np.maximum(tracks["length"] / CAR.limits.longest - 1, 0)


def _net_evidence(found: Measurements) -> HostArray:
    """A shift that takes points back into free space is a wrong one."""
    return found.evidence - 2 * found.contradiction


def _is_stuck(found: Measurements) -> HostArray:
    """The same rays on a passing side fit best at rest, although it has left its place."""
    return (found.evidence > found.unmoved + UNMOVED) & (np.abs(found.shift) < 2 * SHIFT_NOISE)


def _slides(tracks: HostArray, found: Measurements) -> HostArray:
    """A vehicle that still leaves free space behind drives on. Its shift counts as far as it beats rest."""
    return (tracks["moving"] > 0) & (tracks["length"] > CAR.whole[0] / 2) & (found.evidence > SLIDING)


def _is_on_an_old_surface(found: Measurements) -> HostArray:
    return found.unmoved > found.evidence


def _has_travelled(tracks: HostArray, rests: HostArray, robot_velocity: complex) -> HostArray:
    """A wall's scraps travel too, but at the robot's speed, in leaps, or over what was a surface before."""
    np.copyto(tracks["rested_at"], tracks["place"], where=rests | (tracks["hits"] == 1))
    is_far = np.abs(tracks["place"] - tracks["rested_at"]) > 1.5 * tracks["length"] + 1
    speeds = np.minimum(np.abs(tracks["velocity"]), np.abs(tracks["velocity"] - robot_velocity))
    return is_far & (speeds > 3 * np.sqrt(tracks["vv"])) & (tracks["length"] > SLIVER) & (tracks["hits"] > 3)


def standard_deviations(tracks: HostArray, slowest: float) -> HostArray:
    """Of the velocity along each axis. A suspected velocity that is reported as 0 is all error."""
    suspected = np.abs(tracks["velocity"]) * (1 - tracks["moving"])
    return np.maximum(np.sqrt(tracks["vv"] + suspected * suspected), slowest / 2)
