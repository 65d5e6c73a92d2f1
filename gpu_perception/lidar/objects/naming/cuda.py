"""Naming's work on points, on the GPU."""

import struct

import numpy as np

from ....frames.views import column_view
from ....gpu.arrays import BYTE, HostArray, address, start_upload
from ....gpu.program import Kernel, Program
from . import constants as c
from .lens import Lens
from .scene import MATCH, Scene

_MATCHING = [
    Kernel(name) for name in ("clear_scratch", "find_nearest", "measure_clusters", "choose_clusters")
]
_REST_OF_PICTURE = struct.Struct(f"{len(Lens._fields)}f f 3i")
_GIVEN = "pictures", "detections", "sizes", "boxes", "velocities"


class CudaNaming:
    def __init__(self) -> None:
        self._matching = Program("lidar/objects/naming/matching.cu", _MATCHING, **c.CONSTANTS)
        self._visible = self._matching.output("visible", (c.MOST_CLUSTERS,), np.float32, device=False)
        self._matches = self._matching.output("matches", (c.MOST_DETECTIONS,), MATCH, device=False)

    def match(self, scene: Scene) -> tuple[HostArray, HostArray]:
        """A MATCH for each detection of all pictures, and the share of each cluster that is visible."""
        program, job, clusters, pictures, count = self._matching, self._matching.job, len(scene.sizes), b"", 0
        for one in scene.pictures:
            first, count = count, count + len(one.found.scores)
            pictures += one.matrix.tobytes() + _REST_OF_PICTURE.pack(
                *one.lens, one.lag, one.upright_axis, first, count
            )
        detections = b"".join([one.found.table.tobytes() for one in scene.pictures])
        parts = pictures, detections, scene.sizes.tobytes(), scene.boxes.tobytes(), scene.velocities.tobytes()
        given = start_upload(np.frombuffer(b"".join(parts), BYTE))
        at = address(given)
        for member, part in zip(_GIVEN, parts, strict=True):
            setattr(job, member, at)
            at += len(part)

        xyz, cluster_of = start_upload(scene.xyz), start_upload(scene.cluster_of)
        heights = scene.heights and scene.heights._replace(data=start_upload(scene.heights.data))
        job.xyz, job.cluster_of, job.heights = address(xyz), address(cluster_of), column_view(heights)
        job.point_count, job.cluster_count = len(cluster_of), clusters
        job.picture_count, job.detection_count = len(scene.pictures), count
        program.reserve(
            nearest=len(scene.pictures) * c.CELLS**2,
            tops=clusters,
            outlines=len(scene.pictures) * clusters,
            pairs=count * clusters,
        )
        if count > len(self._matches):
            self._matches = program.output("matches", (2 * count,), MATCH, device=False)
        program.run()
        return self._matches[:count].copy(), self._visible[:clusters].copy()
