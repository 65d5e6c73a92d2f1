"""A frame's objects, and what they are called."""

import functools
from dataclasses import dataclass

import numpy as np

from ....frames.labels import UNKNOWN, LabelTable
from ....gpu.arrays import HostArray
from ....lidar.clustering import Clusters
from ....lidar.objects.naming import Names
from ....tracking import Tracks
from ....wire import Header
from ..identity import Identities


@dataclass
class Objects:
    header: Header
    clusters: Clusters
    """With `boxes_on_host`."""
    tracks: Tracks | None
    label_table: LabelTable
    with_footprints: bool = False
    named: Names | None = None
    """By cameras. Their names go before those of the points' labels."""

    @property
    def boxes(self) -> HostArray:
        """The tracks' if they have any, since those may be more complete."""
        if self.named:
            return self.named.boxes
        return self.clusters.boxes if not self.tracks or self.tracks.boxes is None else self.tracks.boxes

    @property
    def classes(self) -> HostArray:
        return (
            self.clusters.classes if not self.tracks or self.tracks.classes is None else self.tracks.classes
        )

    @functools.cached_property
    def footprints(self) -> list[HostArray]:
        return self.clusters.footprints() if self.with_footprints else []

    @functools.cached_property
    def names(self) -> list[str]:
        names = list(map(self.label_table.name, self.classes.tolist()))
        return (
            [seen or own for seen, own in zip(self.named.names, names, strict=True)] if self.named else names
        )

    @property
    def scores(self) -> HostArray:
        if not self.named:
            return self.clusters.scores
        return np.where(self.named.scores > 0, self.named.scores, self.clusters.scores)

    @functools.cached_property
    def identities(self) -> Identities:
        return Identities(len(self.clusters), self.tracks)

    @property
    def captions(self) -> list[str]:
        """The class and the track, as far as they are known."""
        names = ("" if name == UNKNOWN else name for name in self.names)
        return [" ".join(filter(None, parts)) for parts in zip(names, self.identities.texts, strict=True)]
