"""Keeps results as a video."""

import contextlib
import dataclasses
import itertools

import numpy as np

from ...core.errors import FrameError
from ...drawing import CameraShot, Film, Snapshot, Thing
from ...frames import Transform
from ...frames.colour import to_bgr
from ...frames.compressed import CompressedImage
from ...gpu.arrays import HostArray, to_host
from ...gpu.stage import LidarSettings
from ...io.paths import as_text
from ...io.pictures import VideoWriter
from ...pipelines import Matcher, Pipeline
from ...pipelines.inputs import CAMERA_INFO, IMAGE, odometry_input
from ...pipelines.outputs.objects import Objects
from ...wire import Header
from ..sources import BagSource, Recorded, Source
from .folder import OutputFolder
from .pictures import NearestPictures, camera_topics, info_of
from .runner import Result

_BLANK = np.zeros((90, 160, 3), np.uint8)


class VideoFile:
    """Of the output `image`."""

    def __init__(self, folder: OutputFolder, fps: float) -> None:
        self._folder, self._fps, self._name = folder, fps, f"{folder.title}.mp4"
        self._writer: VideoWriter | None = None
        as_text(folder.draft(self._name))  # to fail now, and not with each frame
        folder.claim([self._name])

    def write(self, result: Result) -> None:
        picture = self._draw(result)
        if picture is None:
            return
        if not self._writer:
            self._writer = VideoWriter(self._folder.draft(self._name), self._fps, *picture.shape[1::-1])
        self._writer.write(picture)

    def finish(self) -> None:
        if self._writer:
            self._writer.close()
            self._folder.publish(self._name)

    def _draw(self, result: Result) -> HostArray | None:
        return to_bgr(result.value("image"))


class LidarVideo(VideoFile):
    def __init__(self, folder: OutputFolder, fps: float, source: Recorded, pipeline: Pipeline) -> None:
        super().__init__(folder, fps)
        self._types, self._pipeline = source.recording.topics, pipeline
        self._infos = {
            topic: dataclasses.replace(CAMERA_INFO, name=info_of(source, topic) or "")
            for topic in camera_topics(source)
        }
        pictures = [dataclasses.replace(IMAGE, name=topic) for topic in self._infos]
        self._cameras = Matcher(live=False, kept=1)
        self._pictures = NearestPictures(source, [*pictures, *self._infos.values()], self._cameras)
        self._film = Film(len(self._infos))

    def _draw(self, result: Result) -> HostArray | None:
        if not result.outputs:  # a map pauses
            return None
        self._pictures.read_past(result.item.time)
        header = result.match.header.in_frame(self._pipeline.named_frames[0])
        odometry = result.value("odometry") or result.match.matcher.latest(odometry_input("odometry"))
        found, cloud, grid = (result.value(name) for name in ("detections", "points", "grid"))
        points, owners, things = cloud.xyz().T, np.full(len(cloud), -1), []
        if not grid:  # a map's points are in the target frame
            (to_target,) = result.match.matcher.transforms(
                [header.frame_name], result.outputs["points"].header
            )
            points = to_target.apply(points) if to_target else points
        if isinstance(found, Objects):
            labels = cloud.column("label").labels() if cloud.has("label") else owners
            is_ground = np.isin(labels, self._pipeline.parts.settings(LidarSettings).ground_labels)
            owners = np.where(is_ground, -2, to_host(found.clusters.labels))
            velocities = found.tracks.velocities.tolist() if found.tracks else itertools.repeat((0, 0))
            things = list(map(Thing, found.boxes.tolist(), found.names, velocities))
        shots = [self._shot(topic, header, result.match.matcher) for topic in self._infos]
        pose = odometry.pose if odometry else None
        return self._film.draw(Snapshot(header.seconds, points, owners, things, grid, pose, shots))

    def _shot(self, topic: str, scan: Header, transforms: Matcher) -> CameraShot:
        shot = CameraShot(_BLANK)
        with self._pictures.nearest(topic, scan) as data:
            if data:
                header, image = IMAGE.decoders[self._types[topic]](data)
                shot = CameraShot(to_bgr(image.decoded() if isinstance(image, CompressedImage) else image))
                with contextlib.suppress(FrameError):
                    to_camera = transforms.transforms([header.frame_name], scan)[0] or Transform.identity()
                    shot = shot._replace(camera=self._cameras.latest(self._infos[topic]), to_camera=to_camera)
        return shot


def video_of(folder: OutputFolder, source: Source, pipeline: Pipeline, fps: float) -> VideoFile:
    """It plays as fast as it was recorded."""
    if isinstance(source, BagSource):
        times = [message.time for message in itertools.islice(source.bag.read_quietly(source.topics[:1]), 20)]
        period = np.median(np.diff(times)) / 1e9 if len(times) > 1 else 0
        fps = float(np.clip(round(1 / period, 1), 1, 120)) if period > 0 else fps
    if "image" in pipeline.outputs or not isinstance(source, Recorded):
        return VideoFile(folder, getattr(source, "fps", fps))
    return LidarVideo(folder, fps, source, pipeline)
