"""The topics of clustering and tracking."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..clustering import Clusters
from ..frames import Cloud
from ..frames.packing import pack_points
from ..gpu.arrays import Array, HostArray
from ..labels import PALETTE, LabelTable
from ..tracking import Tracks
from ..wire import Header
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
    """Described on the host."""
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

    def _points(self) -> bytes:
        header, cloud, intensity, labels = self.scan
        if labels is None and cloud.has("label"):
            labels = cloud.column("label")
        palette = colours_of(len(self.clusters), self.tracks) if len(self.clusters) else PALETTE
        extras = {"label": labels, "cluster": self.clusters.labels}
        return encode_cloud(header, pack_points(cloud, intensity, extras, "cluster", palette))

    def _tracks(self) -> bytes:
        table = np.empty((0, 7), np.float32)
        if self.tracks:
            columns = self.clusters.boxes[:, :3], self.tracks.velocities, self.tracks.ids.view(np.float32)
            table = np.column_stack(columns)[self.tracks.ids >= 0]
        return encode_cloud(self.header, Cloud.from_array(table.view(_TRACK)[:, 0]), dense=True)

    def _detections(self) -> bytes:
        found, ids = self.clusters, id_texts(len(self.clusters), self.tracks)
        return encode_detections_3d(self.header, found.boxes, found.centroids, self._names, found.scores, ids)

    def _markers(self) -> bytes:
        count = min(len(self.clusters), self.max_markers)
        shapes, colours = poses_and_sizes(self.clusters.boxes[:count]), colours_of(count, self.tracks)
        shapes[:, 7:] = shapes[:, 7:].clip(_THINNEST)
        # What is not tracked gets a number below 0, since ids must differ.
        ids = (
            np.where(self.tracks.ids[:count] < 0, ~np.arange(count), self.tracks.ids[:count])
            if self.tracks
            else np.arange(count)
        )

        names = ("" if name == "object" else name for name in self._names)
        texts = [
            f"{name} {identity}".strip()
            for name, identity in zip(names, id_texts(count, self.tracks), strict=False)
        ]
        named = [i for i, text in enumerate(texts) if text]
        captions = shapes[named]
        captions[:, 2] += captions[:, 9] / 2 + _TEXT_HEIGHT
        captions[:, 7:] = _TEXT_HEIGHT
        groups = [
            Markers("boxes", CUBE, ids, shapes, colours, alpha=0.35),
            Markers("labels", TEXT, ids[named], captions, colours[named], texts=[texts[i] for i in named]),
        ]
        if self.tracks:
            moving, arrows = _arrows(self.clusters.boxes[:count], self.tracks.velocities[:count])
            groups.append(Markers("velocities", ARROW, ids[moving], arrows, colours[moving]))
        return encode_markers(self.header, groups)

    @functools.cached_property
    def _names(self) -> list[str]:
        return list(map(self.label_table.name, self.clusters.classes.tolist()))


def _arrows(boxes: HostArray, velocities: HostArray) -> tuple[HostArray, HostArray]:
    """Which boxes move, and for those an arrow to where they will be in a second."""
    arrows = boxes.copy()
    arrows[:, 3], arrows[:, 4:6] = np.hypot(velocities[:, 0], velocities[:, 1]), _ARROW_WIDTH
    arrows[:, 6] = np.arctan2(velocities[:, 1], velocities[:, 0])
    moving = arrows[:, 3] >= _SLOWEST_ARROW
    return moving, poses_and_sizes(arrows[moving])
