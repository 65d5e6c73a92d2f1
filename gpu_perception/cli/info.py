"""The info command."""

import contextlib
import shlex
import sys
from array import array
from pathlib import Path

import click
import numpy as np

from ..core.errors import FrameError
from ..core.log import logger
from ..core.words import counted
from ..frames import Cloud, Image, LaserScan
from ..frames.compressed import CompressedImage
from ..frames.transform_tree import TransformTree
from ..io import find_bag, open_recording
from ..io.recording import Message, is_latched
from ..pipelines.inputs import CAMERA_INFO, DEPTH, IMAGE, RANGES
from ..wire import Bytes, types
from ..wire.tf import decode_links
from .flags import EXISTING_PATH
from .progress import EXIT_SKIPPED

_DECODERS = RANGES.decoders | IMAGE.decoders | CAMERA_INFO.decoders
_GAP = 2.5  # usual periods


class _Topic:
    def __init__(self, name: str, message_type: str) -> None:
        self.name, self.message_type = name, message_type
        self.times = array("d")
        self.content, self.frame, self.is_depth = "", "", False

    def add(self, message: Message) -> None:
        self.times.append(message.time / 1e9)
        if not self.frame and self.message_type in _DECODERS:
            try:
                self._describe(message.data)
            except FrameError as error:
                self.content = f"cannot be read: {error}"

    def lines(self) -> list[str]:
        timing, periods = f"{len(self.times):,} messages", np.diff(self.times)
        if len(periods) and (usual := np.median(periods)) > 0:
            timing += f" at {1 / usual:.1f} Hz"
            if self.message_type in _DECODERS and (gaps := periods[periods > _GAP * usual]).size:
                timing += f", {counted(len(gaps), 'gap')} of up to {gaps.max():.2f} s"
        head = f"{self.name}  {self.message_type.rpartition('/')[2]}, {timing}"
        return [head, f"  {self.content}"] if self.content else [head]

    def _describe(self, message: Bytes) -> None:
        try:
            header, value = _DECODERS[self.message_type](message)
        except FrameError:
            if self.message_type not in DEPTH.decoders:
                raise
            header, value = DEPTH.decoders[self.message_type](message)
        value = value.decoded() if isinstance(value, CompressedImage) else value
        self.frame, self.content = header.frame_name, f"frame {header.frame_name!r}"
        if isinstance(value, Cloud):
            names = " ".join(field.name for field in value.fields)
            self.content += f", {value.width:,} × {value.height} points, fields {names}"
        elif isinstance(value, Image):
            self.content += f", {value.width} × {value.height} {value.encoding}"
            self.is_depth = value.encoding in ("16UC1", "32FC1")
        elif isinstance(value, LaserScan):
            self.content += f", {len(value.ranges):,} rays"
        elif isinstance(value, np.ndarray):
            self.content += (
                f", {value.shape[1]} × {value.shape[0]} {'32FC1' if value.itemsize == 4 else '16UC1'}"
            )
            self.is_depth = True


@click.command()
@click.argument("path", type=EXISTING_PATH, metavar="INPUT")
def info(path: Path) -> None:
    """Say what a bag or a folder holds, and what to run on it."""
    recording, tree, is_whole = open_recording(str(path.absolute())), TransformTree(live=True), True
    topics = {name: _Topic(name, kind) for name, kind in sorted(recording.topics.items())}
    try:
        for message in recording:
            topics[message.topic].add(message)
            if topics[message.topic].message_type == types.TRANSFORMS:
                with contextlib.suppress(FrameError):
                    tree.add(decode_links(message.data), is_latched(message.topic))
    except FrameError as error:
        logger.error(error)
        is_whole = False

    used = [topic for topic in topics.values() if topic.times]
    if used:
        click.echo(f"{max(one.times[-1] for one in used) - min(one.times[0] for one in used):.1f} s")
    click.echo("\n".join(line for topic in topics.values() for line in topic.lines()))
    click.echo(f"tf frames: {', '.join(sorted(tree.frames)) or 'none'}")
    commands = [
        command for topic in used if (command := _command_for(topic, used, tree, find_bag(path) is not None))
    ]
    commands += filter(None, [_command_for_map(used, tree)])
    for verb, *flags in commands:
        click.echo(
            f"try: {shlex.join(['gpu-perception', verb, click.format_filename(path), '-o', 'out', *flags])}"
        )
    sys.exit(0 if is_whole else EXIT_SKIPPED)


def _frame_flags(topic: _Topic, tree: TransformTree, flag_of_fixed: str) -> list[str]:
    reachable, flags = tree.connected_to(topic.frame), []
    for flag, usual in (
        ("--target-frame", ("base_link", "base_footprint")),
        (flag_of_fixed, ("odom", "map", "world")),
    ):
        flags += next(([flag, frame] for frame in usual if frame in reachable), [])
    return flags


def _command_for_map(topics: list[_Topic], tree: TransformTree) -> list[str]:
    """For several range sensors on one robot, the slowest first."""
    sensors = [
        one for one in topics if one.is_depth or one.message_type in RANGES.decoders.keys() - DEPTH.decoders
    ]
    sensors = sorted((one for one in sensors if one.frame in tree.frames), key=lambda one: len(one.times))
    if len(sensors) < 2:
        return []
    chosen = [word for sensor in sensors for word in ("--topic", sensor.name)]
    return ["map", *chosen, *_frame_flags(sensors[0], tree, "--fixed-frame")]


def _command_for(topic: _Topic, topics: list[_Topic], tree: TransformTree, is_bag: bool) -> list[str]:
    chosen = ["--topic", topic.name] if is_bag else []
    if topic.message_type in (types.CLOUD, *types.LIVOX):
        near = tree.connected_to(topic.frame)
        has_camera = any(one.message_type == types.CAMERA_INFO and one.frame in near for one in topics)
        naming = ["--detector", "FILE.onnx"] if has_camera else []
        return ["cluster", *chosen, "--track", *_frame_flags(topic, tree, "--tracking-frame"), *naming]
    if topic.message_type in IMAGE.decoders and not topic.is_depth:
        depth = [one.name for one in topics if one.is_depth and one.frame == topic.frame][:1]
        if not depth:
            return ["detect", *chosen, "--model", "FILE.onnx"]
        return ["pose", *chosen, "--model", "FILE.onnx", "--depth", *depth]
    return []
