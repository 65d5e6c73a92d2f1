"""Tells from what a frame showed whether it breaks an assumption of the method."""

from typing import NamedTuple

import numpy as np

from ....frames import Transform
from ..types import SegmenterSettings
from . import constants as c

_FEWEST_POINTS = 200  # from fewer, nothing can be told
_FLOOR_MISMATCH = 0.2  # metres
ALL_AROUND = c.WEDGES * c.VOTERS // 4  # inliers; more than a table's top has


class Findings(NamedTuple):
    valid: int
    """Points; of these,"""
    nearby: int
    """those within NEARBY of the origin,"""
    around_z_axis: int
    """those where a camera's would be in its optical frame,"""
    underground: int
    """and those well under the ground."""
    inliers: int
    """The samples on the plane that was seen; 0 if none was."""
    seen_height: float
    """That plane's, at the origin."""
    seen_level: bool
    on_floor: int
    """The samples at `floor_height`."""


def floor_below_sensor(height: float | None, transform: Transform | None) -> float | None:
    """As a z relative to the sensor."""
    if height is None:
        return None
    floor = min(max(height - sensor_height(transform), -c.FARTHEST), c.FARTHEST)
    return float(np.float32(floor))


def too_many_underground(underground: int, valid: int) -> bool:
    """So many are no reflections. The ground is wrong, and they must not be dropped."""
    return 3 * underground > valid


def broken_assumption(
    found: Findings, settings: SegmenterSettings, transform: Transform | None, has_target_frame: bool
) -> str | None:
    """The likeliest cause, and its remedy."""
    if found.valid < _FEWEST_POINTS:
        return None
    if found.nearby < 0.2 * found.valid:
        return (
            f"most points are over {c.NEARBY:.0f} m from the cloud's origin, as in a map frame, so the "
            "ground cannot be found; give the cloud in the sensor's frame, and set target_frame for results "
            "in another"
        )
    if not has_target_frame and found.around_z_axis > 0.99 * found.valid:
        return (
            "all points lie along +z, as in a camera's optical frame, so the ground cannot be found; "
            "set target_frame to a frame whose z is up"
        )
    if settings.floor_height is not None:
        return _wrong_floor(found, settings.floor_height, transform)
    frame = (
        "check that the z of target_frame is up"
        if has_target_frame
        else "if the sensor is upside down or tilted by more than 15°, or the cloud is in a map frame, "
        "give the cloud in the sensor's frame and set target_frame"
    )
    if not found.inliers:
        return (
            f"no ground is in sight, so every point counts as an obstacle; {frame}; "
            "if the sensor cannot see the floor, set floor_height"
        )
    if too_many_underground(found.underground, found.valid):
        return f"{_share_underground(found)} what was taken for the ground; {frame}; else set floor_height"
    return None


def _wrong_floor(found: Findings, given: float, transform: Transform | None) -> str | None:
    remedy = (
        "it must be the floor's z in target_frame, or without one in the cloud's frame, whose z must be up"
    )
    seen = found.seen_height + sensor_height(transform)
    # A higher plane may well be a table's top, unless it lies all around.
    differs = seen < given - _FLOOR_MISMATCH or (
        seen > given + _FLOOR_MISMATCH and found.inliers > ALL_AROUND
    )
    # On a bank or a dock, the floor is in sight beside the other level.
    if found.seen_level and differs and 8 * found.on_floor < found.inliers:
        return f"floor_height is {given:g}, but the ground in sight is at {seen:.2f}; {remedy}"
    if too_many_underground(found.underground, found.valid):
        return f"{_share_underground(found)} floor_height {given:g}; {remedy}"
    return None


def sensor_height(transform: Transform | None) -> float:
    return float(transform.translation[2]) if transform else 0


def _share_underground(found: Findings) -> str:
    return f"{found.underground / found.valid:.0%} of the points lie well under"
