"""Keeps results as a file for each frame, as a video or as a bag."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from ...core.log import logger
from ...frames.labels import semantic_kitti_id
from ...io import Message
from ...io.bag_writer import BagWriter, fit_for_a_uri
from ...io.pcd import encode_pcd
from ...io.pictures import encode_png
from ...io.scans import encode_labels
from ...pipelines.outputs.objects import Objects
from ...pipelines.outputs.obstacle_map import grid_picture
from ..sources import BagSource
from .folder import OutputFolder
from .runner import Result

_INSTANCES = 2**16 - 1  # that a .label file can tell apart
_CAR = 10


class Sink(Protocol):
    def write(self, result: Result) -> None: ...

    def finish(self) -> None:
        """Also called if the run is interrupted, or a write has failed."""


def _label_file(result: Result) -> bytes:
    cloud, found = result.value("points"), result.value("detections")
    classes = cloud.column("label").labels()
    if not isinstance(found, Objects):
        return encode_labels(classes, 0)
    numbers = np.array([*found.identities.numbers, -1])  # the last is for cluster -1
    instances = np.where(numbers < 0, 0, numbers % _INSTANCES + 1)
    rows = cloud.column("cluster").values()
    if found.label_table.name(_CAR) == "car":  # or a model has ids of its own
        moves = found.tracks.moving.tolist() if found.tracks else [False] * len(found.names)
        named = np.array([*map(semantic_kitti_id, found.names, moves), 0], np.uint32)[rows]
        classes = np.where(named, named, classes)
    return encode_labels(classes, instances[rows])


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
        self._names, self._suffix = [stem + suffix for stem in stems], suffix
        folder.claim(self._names)
        if folder.holds_inputs and suffix == ".png":
            logger.warning(
                "the results go among the inputs, where a later command will take them for pictures"
            )

    def write(self, result: Result) -> None:
        if result.outputs:  # a map pauses
            number = result.item.number  # other sensors may give frames after the first has stopped
            name = (
                self._names[number]
                if number < len(self._names)
                else f"{self._folder.title}_{number:06}{self._suffix}"
            )
            self._folder.write(name, self._encode(result))

    def finish(self) -> None:
        pass


class BagFile:
    """The outputs at the times of their inputs, and the input's transforms."""

    def __init__(self, folder: OutputFolder, source: BagSource, prefix: str, outputs: dict[str, str]) -> None:
        """`outputs` gives the message type of each."""
        self._folder, self._name = folder, folder.title
        self._topics = {output: f"/{prefix}/{output}" for output in outputs}
        folder.claim([self._name])
        self._writer = BagWriter(
            folder.draft(fit_for_a_uri(self._name)),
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
        self._writer.commit()

    def finish(self) -> None:
        try:
            self._writer.close()
        except OSError:  # a bag without its end still opens
            self._folder.end(is_partial=True)
            raise
        finally:
            self._folder.publish(self._name, fit_for_a_uri(self._name))
