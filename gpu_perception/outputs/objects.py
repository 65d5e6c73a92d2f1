"""The topics of clustering and tracking."""

import functools
from dataclasses import dataclass
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from ..clustering import Clusters
from ..frames import Cloud
from ..frames.packing import pack_points
from ..gpu.arrays import Array, HostArray
from ..labels import UNKNOWN, LabelTable
from ..tracking import Tracks
from ..wire import Bytes, Header, types
from ..wire.markers import ARROW, CUBE, TEXT, Markers, encode_markers
from ..wire.sensor import encode_cloud
from ..wire.vision import encode_detections_3d, poses_and_sizes
from . import Outputs
from .identity import Identities

# The smallest first, so that a planner does not wait for RViz's cloud.
TOPICS = {
    "tracks": types.CLOUD,
    "detections": types.DETECTIONS_3D,
    "markers": types.MARKERS,
    "points": types.CLOUD,
}

_TRACK = np.dtype([*((name, np.float32) for name in ("x", "y", "z", "vx", "vy", "vz")), ("id", np.int32)])
_THINNEST = 0.05  # metres; RViz warns of a zero scale and shows nothing
_TEXT_HEIGHT = 0.5
_ARROW_WIDTH = 0.15
_SLOWEST_ARROW = 0.3  # metres a second


class Scan(NamedTuple):
    header: Header
    cloud: Cloud
    intensity: str | None
    """The field's name."""
    labels: Array | None = None
    """None: the cloud's own, if it has any."""


@dataclass
class ObjectOutputs:
    scan: Scan
    header: Header
    """Of the boxes."""
    clusters: Clusters
    """With `boxes_on_host`."""
    tracks: Tracks | None
    label_table: LabelTable
    max_markers: int

    def outputs(self) -> Outputs:
        return {
            "tracks": self._tracks,
            "detections": self._detections,
            "markers": self._markers,
            "points": self._points,
        }

    def _points(self) -> Bytes:
        header, cloud, intensity, labels = self.scan
        if labels is None and cloud.has("label"):
            labels = cloud.column("label")
        palette = np.array(self.identities.colours or [0], np.uint32)
        extras = {"label": labels, "cluster": self.clusters.labels}
        return encode_cloud(header, pack_points(cloud, intensity, extras, "cluster", palette))

    def _tracks(self) -> Bytes:
        table = np.empty((0, 7), np.float32)
        if self.tracks:
            columns = self.clusters.boxes[:, :3], self.tracks.velocities, self.tracks.ids.view(np.float32)
            table = np.column_stack(columns)[self.tracks.ids >= 0]
        return encode_cloud(self.header, Cloud.from_array(table.view(_TRACK)[:, 0]), dense=True)

    def _detections(self) -> Bytes:
        found = self.clusters
        return encode_detections_3d(
            self.header, self._shapes, found.centroids, self.names, found.scores, self.identities.texts
        )

    def _markers(self) -> Bytes:
        count = min(len(self.clusters), self.max_markers)
        shapes = self._shapes[:count].copy()
        np.maximum(shapes[:, 7:], _THINNEST, out=shapes[:, 7:])
        ids, colours = self.identities.numbers[:count], self.identities.colours[:count]

        def some(namespace: str, kind: int, shown: list[Any], shapes: HostArray) -> Markers:
            return Markers(namespace, kind, [*compress(ids, shown)], shapes, [*compress(colours, shown)])

        groups = [Markers("boxes", CUBE, ids, shapes, colours, alpha=0.35)]
        texts = list(map(caption, self.names[:count], self.identities.texts))
        if any(texts):
            places = shapes.copy() if all(texts) else shapes[[*compress(range(count), texts)]]
            places[:, 2] += places[:, 9] / 2 + _TEXT_HEIGHT
            places[:, 7:] = _TEXT_HEIGHT
            groups.append(some("labels", TEXT, texts, places)._replace(texts=[*filter(None, texts)]))
        if self.tracks:
            groups.append(some("velocities", ARROW, *_arrows(shapes, self.tracks.velocities[:count])))
        return encode_markers(self.header, groups)

    @functools.cached_property
    def _shapes(self) -> HostArray:
        return poses_and_sizes(self.clusters.boxes)

    @functools.cached_property
    def names(self) -> list[str]:
        return self.label_table.names_of(self.clusters.classes.tolist())

    @functools.cached_property
    def identities(self) -> Identities:
        return Identities(len(self.clusters), self.tracks)


def caption(name: str, identity: str) -> str:
    return identity if name == UNKNOWN else f"{name} {identity}".rstrip()


def _arrows(boxes: HostArray, velocities: HostArray) -> tuple[list[bool], HostArray]:
    """Which boxes move, and for those an arrow to where they will be in a second."""
    arrows, (vx, vy, _) = boxes.copy(), velocities.T.astype(np.float64)
    half_yaw = np.arctan2(vy, vx) / 2
    arrows[:, 5], arrows[:, 6] = np.sin(half_yaw), np.cos(half_yaw)
    arrows[:, 7], arrows[:, 8:] = np.hypot(vx, vy), _ARROW_WIDTH
    moving = arrows[:, 7] >= _SLOWEST_ARROW
    return moving.tolist(), arrows[moving]
