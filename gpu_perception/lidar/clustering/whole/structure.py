"""Cuts what is too large to be a thing into tiles: the counterpart of structure.cuh."""

import numpy as np

from ....gpu.arrays import HostArray
from . import constants as c
from .fragments import Fragments, Z
from .shadows import in_shadow


def are_structure(fragments: Fragments, shadows: HostArray) -> HostArray:
    """Or too hollow: its box would hold space that was seen to be free, as the corner of a room does."""
    lengths, extents, (x, y) = fragments.lengths, fragments.extents, fragments.centres
    # Something long lies between two axes, and is wider along both by as much as it is turned against them.
    widths = ((extents + np.roll(extents, 1, axis=0)).min(axis=0) - lengths * np.float32(c.AXIS_STEP)) / 2
    is_too_large = (lengths > c.LORRY_LENGTH) | (widths > np.float32(c.LORRY_WIDTH + c.MARGIN))
    is_hollow = (lengths > c.RIDER_LENGTH) & (widths > c.STRIDE) & (fragments.clearances < c.LONGEST_DROP)
    is_around = (np.maximum(fragments.low[:Z], -fragments.high[:Z]) < 0).all(axis=0)
    return is_too_large | is_hollow & ~in_shadow(x, y, shadows) | is_around


def tiles_of(xyz: HostArray, tolerance: float) -> HostArray:
    """−1 beyond them. The sensor is at a corner of four, so that none has it in its box."""
    column, row = np.floor(xyz[:2] / (np.float32(c.TILE_SIDE) * np.float32(tolerance))) + c.TILES // 2
    inside = (np.minimum(column, row) >= 0) & (np.maximum(column, row) < c.TILES)
    return np.where(inside, row * c.TILES + column, -1).astype(np.intp)
