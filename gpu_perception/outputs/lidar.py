"""The topics of the lidar nodes."""

import dataclasses
import functools

import numpy as np

from ..clustering import Clusters
from ..frames import Cloud, Image
from ..frames.packing import pack_points, select_points
from ..gpu.arrays import Array, to_host
from ..labels import PALETTE, LabelTable
from ..segmentation import LidarSegmenter, Segmentation
from ..wire import Header
from ..wire.markers import CUBE, TEXT, Markers, encode_markers
from ..wire.sensor import encode_cloud, encode_image
from ..wire.vision import encode_detections_3d, poses_and_sizes
from . import Outputs

_THINNEST = 0.05  # metres; RViz warns of a zero scale and shows nothing
_TEXT_HEIGHT = 0.5


def segmentation_outputs(
    header: Header, cloud: Cloud, segmenter: LidarSegmenter, result: Segmentation
) -> Outputs:
    def points() -> bytes:
        intensity = segmenter.settings.intensity_field or cloud.intensity_name
        extras = {"label": result.labels, "score": result.scores}
        return encode_cloud(
            header, pack_points(cloud, intensity, extras, "label", segmenter.label_table.palette)
        )

    def obstacles() -> bytes:
        return encode_cloud(
            header, select_points(cloud, result.valid & ~result.ground, result.labels), dense=True
        )

    def range_image() -> bytes:
        return encode_image(header, Image.from_array(segmenter.range_image(cloud, result)))

    return {"points": points, "obstacles": obstacles, "range_image": range_image}


@dataclasses.dataclass
class ClusterOutputs:
    header: Header
    cloud: Cloud
    intensity: str | None
    labels: Array | None
    """Of the points; None: the cloud's own, if it has any."""
    clusters: Clusters
    label_table: LabelTable
    max_markers: int

    def outputs(self) -> Outputs:
        return {"detections": self._detections, "markers": self._markers, "points": self._points}

    def _points(self) -> bytes:
        own = self.cloud.column("label") if self.cloud.has("label") else None
        extras = {"label": own if self.labels is None else self.labels, "cluster": self.clusters.labels}
        return encode_cloud(self.header, pack_points(self.cloud, self.intensity, extras, "cluster", PALETTE))

    def _detections(self) -> bytes:
        centroids, scores = to_host(self.clusters.centroids), to_host(self.clusters.scores)
        return encode_detections_3d(
            self.header, self._boxes, centroids, self._names, scores, [""] * len(scores)
        )

    def _markers(self) -> bytes:
        shapes = poses_and_sizes(self._boxes[: self.max_markers])
        shapes[:, 7:] = shapes[:, 7:].clip(_THINNEST)
        ids = np.arange(len(shapes))
        colours = PALETTE[ids % len(PALETTE)]

        named = np.array([i for i, name in enumerate(self._names[: len(ids)]) if name != "object"], int)
        captions = shapes[named]
        captions[:, 2] += captions[:, 9] / 2 + _TEXT_HEIGHT
        captions[:, 7:] = _TEXT_HEIGHT
        groups = [
            Markers("boxes", CUBE, ids, shapes, colours, alpha=0.35),
            Markers(
                "labels", TEXT, ids[named], captions, colours[named], texts=[self._names[i] for i in named]
            ),
        ]
        return encode_markers(self.header, groups)

    @functools.cached_property
    def _boxes(self) -> Array:
        return to_host(self.clusters.boxes)

    @functools.cached_property
    def _names(self) -> list[str]:
        return list(map(self.label_table.name, to_host(self.clusters.classes).tolist()))
