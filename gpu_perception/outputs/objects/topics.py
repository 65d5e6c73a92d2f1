"""Makes each topic's message from a scan and its objects."""

from typing import NamedTuple

import numpy as np

from ...frames import Cloud
from ...frames.packing import pack_points
from ...gpu.arrays import Array
from ...stage import backend
from ...wire import Bytes, Header, types
from ...wire.sensor import encode_cloud
from .. import Outputs
from .objects import Objects

# The smallest first, so that a planner does not wait for RViz's cloud.
TOPICS = {
    "tracks": types.CLOUD,
    "detections": types.DETECTIONS_3D,
    "markers": types.MARKERS,
    "points": types.CLOUD,
}

_TRACK = np.dtype([*((name, np.float32) for name in ("x", "y", "z", "vx", "vy", "vz")), ("id", np.int32)])


class Scan(NamedTuple):
    header: Header
    cloud: Cloud
    intensity: str | None
    """The field's name."""
    labels: Array | None = None
    """None: the cloud's own, if it has any."""
    heights: Array | None = None
    """Above the ground; None: likewise."""


class ObjectTopics:
    def __init__(self, device: str) -> None:
        self._packer = backend(__package__, device, "Packer")()

    def outputs(self, scan: Scan, objects: Objects, max_markers: int) -> Outputs:
        return {
            "tracks": lambda: _tracks(objects),
            "detections": lambda: self._packer.detections(objects),
            "markers": lambda: self._packer.markers(objects, min(len(objects.clusters), max_markers)),
            "points": lambda: _points(scan, objects),
        }


def _points(scan: Scan, objects: Objects) -> Bytes:
    header, cloud, intensity, labels, _ = scan
    if labels is None and cloud.has("label"):
        labels = cloud.column("label")
    palette = np.array(objects.identities.colours or [0], np.uint32)
    extras = {"label": labels, "cluster": objects.clusters.labels, "rgb": None}
    return encode_cloud(header, pack_points(cloud, intensity, extras, "cluster", palette))


def _tracks(objects: Objects) -> Bytes:
    table, tracks = np.empty((0, 7), np.float32), objects.tracks
    if tracks:
        columns = objects.clusters.boxes[:, :3], tracks.velocities, tracks.ids.view(np.float32)
        table = np.column_stack(columns)[tracks.ids >= 0]
    return encode_cloud(objects.header, Cloud.from_array(table.view(_TRACK)[:, 0]), dense=True)
