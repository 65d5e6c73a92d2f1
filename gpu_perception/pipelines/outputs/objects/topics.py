"""Makes each topic's output from a scan and its objects."""

from typing import TYPE_CHECKING

import numpy as np

from ....frames import Cloud
from ....frames.packing import pack_points
from ....wire import Header, types
from ....wire.markers import LINE_STRIP, Markers, encode_markers
from ....wire.sensor import encode_cloud
from .. import Output, Outputs
from ..lidar import LabelledScan, encode_dense_cloud
from ..tracks import track_cloud
from .objects import Objects
from .style import OUTLINE_WIDTH

if TYPE_CHECKING:
    from . import cpu, cuda

# The quickest first, so that a planner does not wait for RViz's cloud.
TOPICS = {
    "tracks": types.CLOUD,
    "detections": types.DETECTIONS_3D,
    "markers": types.MARKERS,
    "points": types.CLOUD,
    "footprints": types.MARKERS,
}


class ObjectTopics:
    def __init__(self, device: str) -> None:
        if device == "cuda":
            from .cuda import CudaPacker

            self._packer: cuda.CudaPacker | cpu.CpuPacker = CudaPacker()
        else:
            from .cpu import CpuPacker

            self._packer = CpuPacker()

    def outputs(self, header: Header, scan: LabelledScan, objects: Objects, max_markers: int) -> Outputs:
        """`header` is the scan's."""
        packer, shown = self._packer, min(len(objects.clusters), max_markers)
        return {
            "tracks": Output(
                objects.header, lambda: track_cloud(objects.boxes, objects.tracks), encode_dense_cloud
            ),
            "detections": Output(objects.header, lambda: objects, lambda _, found: packer.detections(found)),
            "markers": Output(objects.header, lambda: objects, lambda _, found: packer.markers(found, shown)),
            "points": Output(header, lambda: _points(scan, objects), encode_cloud),
            "footprints": Output(objects.header, lambda: [_footprints(objects)], encode_markers),
        }


def _points(scan: LabelledScan, objects: Objects) -> Cloud:
    cloud, intensity, labels, _ = scan
    if labels is None and cloud.has("label"):
        labels = cloud.column("label")
    palette = np.array(objects.identities.colours or [0], np.uint32)
    extras = {"label": labels, "cluster": objects.clusters.labels, "rgb": None}
    return pack_points(cloud, intensity, extras, "cluster", palette)


def _footprints(objects: Objects) -> Markers:
    """Closed lines, at the foot of each box."""
    count, feet = len(objects.footprints), objects.boxes[:, 2] - objects.boxes[:, 5] / 2
    lines = [
        np.insert(np.vstack([hull, hull[:1]]), 2, feet[i], 1) for i, hull in enumerate(objects.footprints)
    ]
    shapes = np.tile([0, 0, 0, 0, 0, 0, 1, OUTLINE_WIDTH, 0, 0], (count, 1))
    ids, colours = objects.identities.numbers[:count], objects.identities.colours[:count]
    return Markers("footprints", LINE_STRIP, ids, shapes, colours, points=lines)
