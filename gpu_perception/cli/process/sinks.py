"""Keeps results as a file for each frame, as a video or as a bag."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from ...frames.colour import to_bgr
from ...io import Message
from ...io.bag_writer import BagWriter
from ...io.paths import as_text
from ...io.pcd import encode_pcd
from ...io.pictures import VideoWriter, encode_png
from ...io.scans import encode_labels
from ...pipelines.outputs.objects import Objects
from ...pipelines.outputs.obstacle_map import grid_picture
from ..sources import BagSource
from .folder import OutputFolder
from .runner import Result

_INSTANCES = 2**16 - 1  # that a .label file can tell apart


class Sink(Protocol):
    def write(self, result: Result) -> None: ...

    def finish(self) -> None:
        """Not called if the run is interrupted."""


def _label_file(result: Result) -> bytes:
    cloud, found = result.value("points"), result.value("detections")
    classes = cloud.column("label").labels()
    if not isinstance(found, Objects):
        return encode_labels(classes, 0)
    numbers = np.array([*found.identities.numbers, -1])  # the last is for cluster -1
    instances = np.where(numbers < 0, 0, numbers % _INSTANCES + 1)
    return encode_labels(classes, instances[cloud.column("cluster").values()])


def _png_of(output: str) -> Callable[[Result], bytes]:
    return lambda result: encode_png(result.value(output))


FRAME_FILES: dict[str, tuple[str, Callable[[Result], bytes]]] = {
    "points": (".pcd", lambda result: encode_pcd(result.value("points"))),
    "labels": (".label", _label_file),
    "range_image": (".png", _png_of("range_image")),
    "grid": (".png", lambda result: encode_png(grid_picture(result.value("grid")))),
    "image": (".png", _png_of("image")),
}
"""By output: the suffix, and how the content is made."""


class FrameFiles:
    def __init__(self, folder: OutputFolder, stems: Sequence[str], output: str) -> None:
        self._folder, (suffix, self._encode) = folder, FRAME_FILES[output]
        self._names = [stem + suffix for stem in stems]
        folder.claim(self._names)

    def write(self, result: Result) -> None:
        if result.outputs:  # a map pauses
            self._folder.write(self._names[result.item.number], self._encode(result))

    def finish(self) -> None:
        pass


class VideoFile:
    def __init__(self, folder: OutputFolder, fps: float) -> None:
        self._folder, self._fps, self._name = folder, fps, f"{folder.title}.mp4"
        self._writer: VideoWriter | None = None
        as_text(folder.draft(self._name))  # to fail now, and not with each frame
        folder.claim([self._name])

    def write(self, result: Result) -> None:
        image = result.value("image")
        if not self._writer:
            self._writer = VideoWriter(self._folder.draft(self._name), self._fps, image.width, image.height)
        self._writer.write(to_bgr(image))

    def finish(self) -> None:
        if self._writer:
            self._writer.close()
            self._folder.publish(self._name)


class BagFile:
    """The outputs at the times of their inputs, and the input's transforms."""

    def __init__(self, folder: OutputFolder, source: BagSource, prefix: str, outputs: dict[str, str]) -> None:
        """`outputs` gives the message type of each."""
        self._folder, self._name = folder, folder.title
        self._topics = {output: f"/{prefix}/{output}" for output in outputs}
        folder.claim([self._name])
        self._writer = BagWriter(
            folder.draft(self._name),
            {topic: outputs[output] for output, topic in self._topics.items()} | source.transform_topics,
            sqlite=any(".db3" in file.name.lower() for file in source.files),
        )
        source.on_transforms = self._writer.write

    def write(self, result: Result) -> None:
        messages = [
            Message(topic, result.item.time, result.outputs[name].message())
            for name, topic in self._topics.items()
            if name in result.outputs  # people need depth and tf
        ]
        for message in messages:
            self._writer.write(message)

    def finish(self) -> None:
        self._writer.close()
        self._folder.publish(self._name)
