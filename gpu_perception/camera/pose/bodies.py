"""From joints in 3D to where each person is."""

import numpy as np

from ...gpu.arrays import HostArray
from .depth import VISIBLE

_FLESH = 0.15  # metres around the joints


def trusted_joints(joints: HostArray, scores: HostArray) -> HostArray:
    """NaN for those that are hidden, unless the person has no others."""
    seen = (scores > VISIBLE) & np.isfinite(joints).all(axis=2)
    return np.where((seen | ~seen.any(axis=1, keepdims=True))[..., None], joints, np.nan)


def locate(joints: HostArray) -> tuple[HostArray, HostArray]:
    """For people with at least one joint: their middles (m, 3), and (m, 7) boxes along the joints' axes."""
    if not len(joints):
        return np.zeros((0, 3)), np.zeros((0, 7))
    low, high = np.nanmin(joints, axis=1) - _FLESH, np.nanmax(joints, axis=1) + _FLESH
    return np.nanmedian(joints, axis=1), np.column_stack(
        [(low + high) / 2, high - low, np.zeros(len(joints))]
    )
