"""The topics of clustering and tracking."""

import functools
import itertools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..clustering import Clusters
from ..frames import Cloud
from ..frames.packing import pack_points
from ..gpu.arrays import Array, HostArray
from ..labels import PALETTE, UNKNOWN, LabelTable
from ..tracking import Tracks
from ..wire import Bytes, Header
from ..wire.markers import ARROW, CUBE, TEXT, Markers, encode_markers
from ..wire.sensor import encode_cloud
from ..wire.vision import encode_detections_3d, poses_and_sizes
from . import Outputs
from .identity import colours_of, id_texts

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
        palette = colours_of(len(self.clusters), self.tracks) if len(self.clusters) else PALETTE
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
            self.header, self._shapes, found.centroids, self._names, found.scores, self._id_texts
        )

    def _markers(self) -> Bytes:
        count = min(len(self.clusters), self.max_markers)
        shapes, colours, ids = self._shapes[:count].copy(), colours_of(count, self.tracks), np.arange(count)
        np.maximum(shapes[:, 7:], _THINNEST, out=shapes[:, 7:])
        if self.tracks:  # what is not tracked gets a number below 0, since ids must differ
            ids = np.where(self.tracks.ids[:count] < 0, ~ids, self.tracks.ids[:count])
        groups = [Markers("boxes", CUBE, ids, shapes, colours, alpha=0.35)]

        texts = list(map(_caption, self._names[:count], self._id_texts))
        if named := list(itertools.compress(range(count), texts)):
            rows = slice(count) if len(named) == count else np.array(named)
            places = shapes[rows].copy()
            places[:, 2] += places[:, 9] / 2 + _TEXT_HEIGHT
            places[:, 7:] = _TEXT_HEIGHT
            groups.append(
                Markers("labels", TEXT, ids[rows], places, colours[rows], 1, [*filter(None, texts)])
            )
        if self.tracks:
            moving, arrows = _arrows(self.clusters.boxes[:count], self.tracks.velocities[:count])
            groups.append(Markers("velocities", ARROW, ids[moving], arrows, colours[moving]))
        return encode_markers(self.header, groups)

    @functools.cached_property
    def _shapes(self) -> HostArray:
        return poses_and_sizes(self.clusters.boxes)

    @functools.cached_property
    def _names(self) -> list[str]:
        return self.label_table.names_of(self.clusters.classes.tolist())

    @functools.cached_property
    def _id_texts(self) -> list[str]:
        return id_texts(len(self.clusters), self.tracks)


@functools.lru_cache(maxsize=4096)
def _caption(name: str, identity: str) -> str:
    return identity if name == UNKNOWN else f"{name} {identity}".rstrip()


def _arrows(boxes: HostArray, velocities: HostArray) -> tuple[HostArray, HostArray]:
    """Which boxes move, and for those an arrow to where they will be in a second."""
    arrows, vx, vy = boxes.copy(), velocities[:, 0], velocities[:, 1]
    arrows[:, 3], arrows[:, 4:6], arrows[:, 6] = np.hypot(vx, vy), _ARROW_WIDTH, np.arctan2(vy, vx)
    moving = arrows[:, 3] >= _SLOWEST_ARROW
    return moving, poses_and_sizes(arrows[moving])
