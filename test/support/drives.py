"""Runs the lidar chain along a drive, real or ray-cast."""

import functools
import runpy
from typing import NamedTuple

import numpy as np

from gpu_perception import Clusters, EuclideanClusterer, LidarSegmenter, ObjectTracker, Tracks
from gpu_perception.parameters import read_parameters
from gpu_perception.settings import declared

from . import worlds


def stage(kind, preset, device="cpu", **changes):
    values = read_parameters(preset, None)["lidar_pipeline"] | changes
    return kind(
        **{name: values[name] for name in values.keys() & declared(kind.settings_type)}, device=device
    )


class Chain:
    """As lidar_pipeline with track."""

    def __init__(self, preset, device, **changes):
        kinds = LidarSegmenter, EuclideanClusterer, ObjectTracker
        self.segment, self.cluster, self.track = (stage(kind, preset, device, **changes) for kind in kinds)
        self._parts_movers = changes.get("part_movers", bool(preset))

    def __call__(self, points, time, to_fixed=None, to_target=None):
        ground = self.segment(points, transform=to_target)
        movers = self.track.movers(time, to_fixed) if self._parts_movers else ()
        clusters = self.cluster(points, ground.labels, to_target, heights=ground.heights, movers=movers)
        return clusters, self.track(clusters, time, to_fixed)


class Step(NamedTuple):
    """One frame of a ray-cast drive."""

    names: np.ndarray
    clusters: Clusters
    tracks: Tracks

    def row_of(self, name):
        """The cluster with most of that thing's points."""
        return np.bincount(self.clusters.labels[(self.names == name) & (self.clusters.labels >= 0)]).argmax()

    def purity(self, name):
        return np.mean(self.names[self.clusters.labels == self.row_of(name)] == name)

    def things_moving(self):
        """What most of each mover's points lie on."""
        movers = (self.names[self.clusters.labels == row] for row in np.flatnonzero(self.tracks.moving))
        return {max(set(names), key=list(names).count) for names in movers}


def cast_drive(chain, frames, world_at, sensor, mount_at, odometry_at=None, rate=10):
    """The functions take seconds. A non-repeating pattern is new in every frame."""
    steps = []
    for frame in range(frames):
        time = frame / rate
        view = worlds.cast(world_at(time), sensor, mount_at(time), frame, repeats=False)
        steps.append(Step(view.names, *chain(view.points, time, (odometry_at or mount_at)(time))))
    return steps


@functools.cache
def scorer(assets):
    return runpy.run_path(str(assets / "tools/drives.py"))


def score_drive(assets, name, preset, device, prepare=lambda scan: scan):
    """The figures of one of the labelled drives."""
    tools, folder, chain, results = scorer(assets), assets / "data/drives" / name, Chain(preset, device), []
    for frame in tools["read_drive"](folder)["frames"]:
        _, tracks = chain(prepare(tools["read_scan"](folder / frame["scan"])), frame["stamp"], frame["pose"])
        rows = zip(tracks.boxes.tolist(), tracks.ids.tolist(), tracks.velocities.tolist(), strict=True)
        results.append([{"class": "object", "box": box, "id": id_, "velocity": v} for box, id_, v in rows])
    return tools["score"](folder, results)
