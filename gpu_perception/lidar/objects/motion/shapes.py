"""Boxes that remember their size: the counterpart of shapes.cuh.

A car keeps its length when its side turns away or is hidden. The remembered box covers what is seen now,
and otherwise lies as near as it can to where the object was expected.
"""

import math

import numpy as np

from ....gpu.arrays import HostArray
from ....tracking import sighting
from . import rules as r
from .history import LEVEL_BOX
from .observation import Observation


def whole_boxes(objects: HostArray, seen: Observation) -> HostArray:
    """In the clusters' frame and form. `objects` have this frame's velocities, and get its boxes."""
    x, y, z, length, width, _, yaw = seen.sightings.T[sighting.BOX]
    level = np.zeros(len(objects), LEVEL_BOX)
    level["centre"], level["axis"] = x + 1j * y, np.exp(1j * yaw)
    level["length"], level["width"] = length, width
    whole, applies = _completed(objects, level, seen.moment.time)
    objects["box"] = np.where(applies, whole, level)

    whole, boxes = whole[applies], seen.boxes.astype(np.float32)
    centres = np.column_stack([whole["centre"].real, whole["centre"].imag, z[applies]])
    boxes[applies, sighting.CENTRE] = seen.to_fixed.undo(centres)
    boxes[applies, sighting.LENGTH], boxes[applies, sighting.WIDTH] = whole["length"], whole["width"]
    yaws = np.angle(whole["axis"]) - seen.to_fixed.yaw
    boxes[applies, sighting.YAW] = yaws - math.pi * np.floor(yaws / math.pi + r.ROUND_HALF_UP)
    return boxes


def _completed(objects: HostArray, seen: HostArray, time: float) -> tuple[HostArray, HostArray]:
    """The boxes with what is remembered of them, and whether that applies."""
    old, elapsed, whole = objects["box"], time - objects["seen_at"], seen.copy()
    turn = seen["axis"] * old["axis"].conj()
    cos, sin = np.abs(turn.real), np.abs(turn.imag)

    # All is measured along the old box's length, or along the new side that is nearest to it.
    is_partial, is_crossed = seen["length"] < r.PARTIAL_VIEW * old["length"], sin > cos
    whole["axis"] = np.where(is_partial, old["axis"], np.where(is_crossed, 1j * seen["axis"], seen["axis"]))
    applies = is_partial | (np.minimum(cos, sin) < r.TURNED)
    cos, sin = np.where(is_partial, cos, ~is_crossed), np.where(is_partial, sin, is_crossed)
    along, across = seen["length"] * cos + seen["width"] * sin, seen["length"] * sin + seen["width"] * cos
    kept = np.exp(-elapsed / r.FADING)
    longer, wider = kept * np.maximum(old["length"] - along, 0), kept * np.maximum(old["width"] - across, 0)
    whole["length"], whole["width"] = along + longer, across + wider
    applies &= (old["length"] > r.VEHICLE_LENGTH) & (old["width"] > r.VEHICLE_WIDTH)
    applies &= (whole["length"] < r.VAN_LENGTH) & (whole["width"] < np.minimum(whole["length"], r.VAN_WIDTH))

    expected = old["centre"] + elapsed * objects["velocity"] * objects["moving"]
    offset = (expected - seen["centre"]) * whole["axis"].conj()
    shift = offset.real.clip(-longer / 2, longer / 2) + 1j * offset.imag.clip(-wider / 2, wider / 2)
    whole["centre"] += shift * whole["axis"]
    return whole, applies
