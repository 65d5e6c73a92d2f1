"""Runs the lidar chain along a drive, real or ray-cast."""

import dataclasses
import functools
import runpy
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from gpu_perception import (
    Camera,
    CameraView,
    Clusters,
    NamedBoxes,
    ObjectDetector,
    Tracks,
)
from gpu_perception.core.settings import Values, declared
from gpu_perception.frames import as_cloud
from gpu_perception.frames.transform_tree import Link
from gpu_perception.gpu.arrays import to_host
from gpu_perception.pipelines import Matcher, Parts, chain
from gpu_perception.pipelines.parameters import read_parameters
from gpu_perception.pipelines.steps import Request, running
from gpu_perception.pipelines.wiring import CLUSTERER
from gpu_perception.wire import Header

from . import worlds


def stage(kind, preset, device="cpu", **changes):
    values = read_parameters(preset, None)["lidar_pipeline"] | changes
    return kind(
        **{name: values[name] for name in values.keys() & declared(kind.settings_type)}, device=device
    )


class Chain:
    """The wiring's steps up to the clusterer, as a command runs them. Poses reach them through tf."""

    def __init__(self, preset, device, **changes):
        parameters = read_parameters(preset, None)
        values = Values({})
        for step in *CLUSTERER.upstream, CLUSTERER:
            values |= parameters[step.name]
        values |= {"track": True, "target_frame": "base", "tracking_frame": "odom", "device": device}
        values |= changes
        steps = running([*CLUSTERER.upstream, CLUSTERER], Request(lambda _: values))
        self.pipeline = chain.set_up(steps, Parts(values))
        self.stages = self.pipeline.parts.stages
        self._matcher = Matcher(live=False, kept=1)

    def objects(self, points, time=0, to_fixed=None, to_target=None, views=()):
        """`views` are those of the `camera_detections`, by their names."""
        header, to_fixed = Header.at(round(time * 1e9), "lidar"), np.eye(4) if to_fixed is None else to_fixed
        self._link("odom", "base", to_fixed)
        if to_target is None:
            header = header.in_frame("base")
        else:
            self._link("base", "lidar", to_target)
        self._matcher.interrupt()  # which forgets the earlier views
        inputs = {camera.detections.name: camera for camera in self.pipeline.cameras}
        for view in views:
            taken = Header.at(round((time - view.lag) * 1e9), view.name)
            self._link("odom", view.name, to_fixed @ np.linalg.inv(view.transform))
            self._matcher.add(inputs[view.name].detections, (taken, view.found))
            self._matcher.add(inputs[view.name].info, (taken, view.camera))
        match = self._matcher.match((header, as_cloud(points)), self.pipeline.tf_frames, lambda _: True)
        return self.pipeline.process(match)["detections"].value()

    def __call__(self, points, time, to_fixed=None, to_target=None):
        found = self.objects(points, time, to_fixed, to_target)
        return on_host(found.clusters), found.tracks

    def _link(self, parent, child, matrix):
        matrix = np.asarray(matrix)
        turn = Rotation.from_matrix(matrix[:3, :3]).as_quat()
        link = Link(0, parent, child, tuple(matrix[:3, 3].tolist()), tuple(turn.tolist()))
        self._matcher.add_links([link], static=True)


def cameras_called(*names):
    """The settings of a chain that takes views of these names."""
    return {"camera_detections": names, "camera_infos": tuple(f"{name}/info" for name in names)}


def on_host(clusters):
    """A chain leaves the points' labels on the GPU."""
    return dataclasses.replace(clusters, labels=to_host(clusters.labels)).with_sweep(clusters.sweep)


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


def cast_drive(chain, frames, world_at, sensor, mount_at, odometry_at=None, rate=10, seed=0):
    """The functions take seconds. A non-repeating pattern is new in every frame."""
    steps = []
    for frame in range(frames):
        time = frame / rate
        view = worlds.cast(world_at(time), sensor, mount_at(time), seed + frame, repeats=False)
        steps.append(Step(view.names, *chain(view.points, time, (odometry_at or mount_at)(time))))
    return steps


@functools.cache
def scorer(assets):
    """Its functions, by name. Unpacking a drive's scans takes seconds, so the last drive's are kept."""
    tools = runpy.run_path(str(assets / "tools/drives.py"))["score"].__globals__
    tools["read_scan"] = functools.lru_cache(maxsize=200)(tools["read_scan"])
    return tools


def score_drive(assets, name, preset, device, prepare=lambda scan: scan, detect=None, **changes):
    """The figures of one of the labelled drives. With `detect`, its pictures name the objects."""
    tools, folder = scorer(assets), assets / "data/drives" / name
    drive = tools["read_drive"](folder)
    changes |= cameras_called("camera") if detect else {}
    chain = Chain(preset, device, track=drive["consecutive"], **changes)
    results = []
    for frame in drive["frames"]:
        points = prepare(tools["read_scan"](folder / frame["scan"]))
        views = [view_of(frame, detect, folder)] if detect else []
        results.append(detections_of(chain.objects(points, frame["stamp"], frame["pose"], views=views)))
    return tools["score"](folder, results)


def detections_of(found):
    """As the scorer takes them. With cameras, only their names count."""
    columns = {"class": found.named.names if found.named else found.names, "box": found.boxes.tolist()}
    if found.tracks:
        columns |= {"id": found.tracks.ids.tolist(), "velocity": found.tracks.velocities.tolist()}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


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
    return CameraView(
        found, Camera(camera["matrix"], *camera["size"][::-1]), camera["from_lidar"], name="camera"
    )


def score_named_drive(assets, name, device, **changes):
    """With the preset road and YOLOX-nano."""
    return score_drive(assets, name, "road", device, detect=road_detector(assets, device), **changes)
