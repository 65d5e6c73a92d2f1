"""Brings the points of each group together, on the CPU."""

import numpy as np

from ...gpu.arrays import HostArray


def by_group(group_of: HostArray, count: int) -> HostArray:
    """The indices of the points whose group is from 0 to `count` - 1: by group, and rising within each."""
    members = np.flatnonzero(group_of >= 0)
    groups = group_of[members].astype(np.min_scalar_type(count))  # NumPy sorts 16 bits in linear time
    return members[np.argsort(groups, kind="stable")]
