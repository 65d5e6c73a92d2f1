"""Runs the lidar chain along a drive, real or ray-cast."""

import functools
import runpy
from typing import NamedTuple

import cv2
import numpy as np

from gpu_perception import (
    Camera,
    CameraView,
    Clusters,
    EuclideanClusterer,
    LidarSegmenter,
    NamedBoxes,
    ObjectDetector,
    ObjectNamer,
    ObjectTracker,
    Tracks,
)
from gpu_perception.core.settings import declared
from gpu_perception.pipelines.parameters import read_parameters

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
        self._parts_movers, self._device = changes.get("part_movers", bool(preset)), device

    def __call__(self, points, time, to_fixed=None, to_target=None):
        clusters, _ = self._cluster(points, time, to_fixed, to_target)
        return clusters, self.track(clusters, time, to_fixed)

    @functools.cached_property
    def name(self):
        return ObjectNamer(device=self._device)

    def named(self, points, views, time=0, to_fixed=None, track=True):
        """The clusters, their tracks and their names."""
        clusters, heights = self._cluster(points, time, to_fixed, None)
        matches = self.name.match(clusters, views, time, to_fixed, heights=heights)
        tracks = self.track(matches.clusters, time, to_fixed) if track else None
        return matches.clusters, tracks, self.name(matches, tracks)

    def _cluster(self, points, time, to_fixed, to_target):
        ground = self.segment(points, transform=to_target)
        movers = self.track.movers(time, to_fixed) if self._parts_movers else ()
        options = {"heights": ground.heights, "movers": movers, "boxes_on_host": True}
        return self.cluster(points, ground.labels, to_target, **options), ground.heights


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


def road_detector(assets, device):
    return ObjectDetector(
        assets / "models/yolox_nano.onnx", device=device, **read_parameters("road", None)["object_detector"]
    )


def named_boxes(detect, picture):
    found = detect(picture)
    return NamedBoxes(found.boxes, found.scores, list(map(detect.class_name, found.classes)))


def view_of(frame, detect, folder):
    camera = frame["camera"]
    found = named_boxes(detect, cv2.imread(str(folder / frame["image"])))
    return CameraView(found, Camera(camera["matrix"], *camera["size"][::-1]), camera["from_lidar"])


def score_named_drive(assets, name, device):
    """With the preset road and YOLOX-nano."""
    tools, folder, results = scorer(assets), assets / "data/drives" / name, []
    drive, chain, detect = tools["read_drive"](folder), Chain("road", device), road_detector(assets, device)
    for frame in drive["frames"]:
        points, views = tools["read_scan"](folder / frame["scan"]), [view_of(frame, detect, folder)]
        _, tracks, named = chain.named(points, views, frame["stamp"], frame["pose"], drive["consecutive"])
        results.append(
            [
                {"class": one or "object", "box": box}
                for one, box in zip(named.names, named.boxes.tolist(), strict=True)
            ]
        )
        for one, identity, velocity in (
            zip(results[-1], tracks.ids, tracks.velocities, strict=True) if tracks else ()
        ):
            one |= {"id": int(identity), "velocity": velocity.tolist()}
    return tools["score"](folder, results)
