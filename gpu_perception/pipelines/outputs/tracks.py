"""Tracks as a cloud with a point for each, alike for the lidar's objects and the camera's people."""

import numpy as np

from ...frames import Cloud
from ...gpu.arrays import HostArray
from ...tracking import Tracks

_FIELDS = "x", "y", "z", "vx", "vy", "vz", "id", "age", "velocity_stddev", "heading", "moving"
_TRACK = np.dtype([(name, {"id": "i4", "moving": "u1"}.get(name, "f4")) for name in _FIELDS], align=True)


def track_cloud(places: HostArray, tracks: Tracks | None) -> Cloud:
    """`places` starts with the columns x, y and z."""
    table = np.zeros(np.count_nonzero(tracks.ids >= 0) if tracks else 0, _TRACK)
    if tracks:  # those beyond max_tracks come last
        columns = *places.T[:3], *tracks.velocities.T, tracks.ids
        columns += tracks.age, tracks.velocity_stddev, tracks.heading, tracks.moving
        for name, values in zip(_FIELDS, columns, strict=True):
            table[name] = values[: len(table)]
    return Cloud.from_array(table)
