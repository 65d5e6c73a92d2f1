"""The info command."""

import contextlib
import math
import shlex
import sys
from array import array
from pathlib import Path
from typing import cast

import click
import numpy as np

from ..core.errors import FrameError
from ..core.log import logger
from ..core.words import counted
from ..frames import Cloud, Image, LaserScan
from ..frames.compressed import CompressedImage
from ..frames.transform_tree import TransformTree
from ..io import find_bag, open_recording
from ..io.recording import Message, StoredRecording, is_latched
from ..lidar.mounting import Mounting
from ..pipelines.discovery import robot_frame
from ..pipelines.inputs import CAMERA_INFO, DEPTH, IMAGE, RANGES
from ..wire import Bytes, types
from ..wire.tf import decode_links
from .flags import EXISTING_PATH
from .process import mount
from .progress import EXIT_SKIPPED
from .sources import advice_on_packets

_DECODERS = RANGES.decoders | IMAGE.decoders | CAMERA_INFO.decoders
_GAP = 2.5  # usual periods
_LEVEL = math.radians(3)


class _Topic:
    def __init__(self, name: str, message_type: str) -> None:
        self.name, self.message_type = name, message_type
        self.times = array("d")
        self.content, self.frame, self.is_depth = "", "", False
        self.mounting: Mounting | None = None

    @property
    def is_range_sensor(self) -> bool:
        return self.is_depth or self.message_type in RANGES.decoders.keys() - DEPTH.decoders

    @property
    def is_picture(self) -> bool:
        return self.message_type in IMAGE.decoders and not self.is_depth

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
    for advice in advice_on_packets(recording.topics):
        click.echo(advice)
    sensors, stored = [one for one in used if one.is_range_sensor], cast(StoredRecording, recording)
    for sensor in sensors:
        sensor.mounting = mount.measure(stored, sensor.name)
        if sensor.message_type != types.LASER_SCAN:
            click.echo(_mounting_line(sensor, tree))
    has_choices = find_bag(path) is not None
    commands = [command for topic in used for command in _commands_for(topic, used, tree, has_choices)]
    for verb, *flags in filter(None, [*commands, _command_for_map(sensors, tree)]):
        click.echo(
            f"try: {shlex.join(['gpu-perception', verb, click.format_filename(path), '-o', 'out', *flags])}"
        )
    sys.exit(0 if is_whole else EXIT_SKIPPED)


def _mounting_line(sensor: _Topic, tree: TransformTree) -> str:
    if not (found := sensor.mounting):
        return f"{sensor.name} shows no ground"
    roll, pitch = (round(math.degrees(angle), 1) + 0 for angle in found[1:])
    line = f"{sensor.name} is {found.height:.2f} m over the ground, with roll {roll}° and pitch {pitch}°"
    return line if robot_frame(tree, sensor.frame) else f"{line}: {' '.join(_mount_flag(found))}"


def _mount_flag(found: Mounting) -> list[str]:
    return ["--mount", ",".join(map(str, mount.as_mount(found)))]


def _frame_flags(topic: _Topic, tree: TransformTree, flag_of_fixed: str) -> list[str]:
    """A level lidar needs no frame but its own."""
    if target := robot_frame(tree, topic.frame):
        flags = ["--target-frame", target]
    elif (found := topic.mounting) and (topic.is_depth or max(map(abs, found[1:])) > _LEVEL):
        return _mount_flag(found)
    else:
        flags = []
    fixed = next(
        (frame for frame in ("odom", "map", "world") if frame in tree.connected_to(topic.frame)), None
    )
    return [*flags, flag_of_fixed, fixed] if fixed else flags


def _command_for_map(sensors: list[_Topic], tree: TransformTree) -> list[str]:
    """For several range sensors on one robot, the slowest first."""
    sensors = sorted((one for one in sensors if one.frame in tree.frames), key=lambda one: len(one.times))
    if len(sensors) < 2:
        return []
    chosen = [word for sensor in sensors for word in ("--topic", sensor.name)]
    return ["map", *chosen, *_frame_flags(sensors[0], tree, "--fixed-frame")]


def _commands_for(topic: _Topic, topics: list[_Topic], tree: TransformTree, is_bag: bool) -> list[list[str]]:
    chosen, pictures = ["--topic", topic.name] if is_bag else [], [one for one in topics if one.is_picture]
    if topic.is_range_sensor:
        near = {topic.frame, *tree.connected_to(topic.frame)}
        has_camera = any(one.message_type == types.CAMERA_INFO and one.frame in near for one in topics)
        naming = ["--detector", "FILE.onnx"] if has_camera and pictures else []
        commands = [
            [
                "cluster",
                *chosen,
                "--track",
                *_frame_flags(topic, tree, "--tracking-frame"),
                *naming,
                "--video",
            ]
        ]
        if sum(one.is_range_sensor for one in topics) == 1:
            commands.append(["map", *chosen, *_frame_flags(topic, tree, "--fixed-frame"), "--video"])
        return commands
    if topic.is_picture:
        depth = [one.name for one in topics if one.is_depth and one.frame == topic.frame][:1]
        if not depth:
            return [["detect", *chosen, "--model", "FILE.onnx"]]
        return [["pose", *chosen, "--model", "FILE.onnx", "--depth", *depth]]
    return []
