"""A command for each pipeline that has one."""

import functools
import inspect
import math
import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from ...core.errors import SettingError
from ...core.settings import Setting, Settings, Values, setting
from ...gpu.stage import LidarSettings
from ...io import find_bag
from ...io.bag_files import METADATA
from ...io.bin_scans import BinSettings
from ...io.files import stem
from ...pipelines import COMMANDS as PIPELINE_COMMANDS
from ...pipelines import Parts, Pipeline
from ...pipelines.camera import DetectPipeline
from ...pipelines.lidar import ClusterPipeline, LidarPipeline
from ...pipelines.merging import Merged, MergePipeline, asks_for_merger
from ...pipelines.outputs import pictures
from ...pipelines.parameters import PRESETS, read_parameters
from ...pipelines.pipeline import Command
from ...pipelines.settings import ObjectTrackSwitch, SensorSettings, TargetSettings
from ...wire import types
from ..flags import EXISTING_PATH, flag_for, flags_for, given
from ..progress import EXIT_SKIPPED, for_each
from ..sensor_source import SensorSource
from ..sources import KINDS, PICTURES, SCANS, BagSource, FileSource, Item, Source, VideoSource, open_source
from .cameras import DetectorFlags, detector_for, with_cameras
from .folder import OutputFolder
from .records import Coco, JsonLines
from .runner import Runner
from .sinks import FRAME_FILES, BagFile, FrameFiles, Sink, VideoFile
from .stopwatch import Stopwatch
from .summary import Summary
from .viewer import Viewer


@dataclass(frozen=True)
class _RunSettings(Settings):
    fps: float = setting(10.0, "Frames a second of files, which have no times.", between=(0.001, 1000))
    only: tuple[str, ...] = setting((), "Write only these outputs, such as detections; empty: all.")
    start: float = setting(0.0, "Seconds from the first frame at which to start.", between=(0, 1e9))
    end: float | None = setting(None, "Seconds from the first frame at which to stop.", between=(0, 1e9))


@dataclass(frozen=True)
class _MountSettings(Settings):
    mount: tuple[float, ...] = setting(
        (),
        "Without tf: the lidar's x, y, z in metres and roll, pitch, yaw in radians, "
        "in the target frame or else base_link.",
        between=(-1e6, 1e6),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.mount and (len(self.mount) != 6 or max(map(abs, self.mount[3:])) > 2 * math.pi):
            raise SettingError("--mount takes x,y,z in metres and roll,pitch,yaw in radians")


@dataclass(frozen=True)
class _SegmentSwitch(Settings):
    segment: bool = setting(True, "Label the points first; if not, a cloud's own label field counts, if any.")


def _run(
    kind: type[Pipeline], inputs: tuple[Path, ...], output: Path, view: bool, save_view: bool, **flags: Any
) -> None:
    assert kind.COMMAND
    command, settings, stopwatch, done = kind.COMMAND, Values(given(flags)).get(_RunSettings), Stopwatch(), 0
    parameters = read_parameters(flags.get("preset"), flags["params_file"], flags["namespace"])
    values, reads = _values(kind, parameters, flags), KINDS[kind.INPUT.name]
    has_side_inputs = any(flags.get(one.name) for one in kind.SIDE_INPUTS[:1])
    if reads is PICTURES and not has_side_inputs:
        if flags.get("target_frame") or flags.get("tracking_frame"):
            raise SettingError("--target-frame and --tracking-frame need --depth")
        values |= {"target_frame": "", "tracking_frame": ""}
    mount = values.get(_MountSettings).mount
    if mount and not values.get(TargetSettings).target_frame:
        values |= {"target_frame": "base_link"}
    sensors, topics = values.get(SensorSettings), [one for one in flags["topic"] if one]
    if not topics and sensors.inputs != SensorSettings().inputs and find_bag(inputs[0]):
        topics = list(sensors.inputs)
    source = open_source(inputs, reads, settings.fps, topics, flags.get("depth"), values.get(BinSettings))
    values |= {"inputs": source.topics if isinstance(source, BagSource) else SensorSettings().inputs}
    if reads is SCANS and isinstance(source, BagSource) and not _is_one_cloud(source):
        if mount and len(source.topics) > 1:
            raise SettingError("--mount is one sensor's; several need the bag's tf")
        source = SensorSource(source, sensors.sync_timeout)
    detector = None
    if kind is LidarPipeline:
        values = with_cameras(values, source, are_given=bool(flags["camera_detections"]))
        detector = detector_for(values, parameters[DetectPipeline.NODE], draws=view or save_view)
    pipeline = _set_up(
        kind, values, flags, merges=isinstance(source, SensorSource) or asks_for_merger(values)
    )
    if not has_side_inputs:
        pipeline.unused_outputs = *pipeline.unused_outputs, *kind.SIDE_OUTPUTS
    runner = Runner(pipeline, source, flags, mount, stopwatch, detector)

    def process(item: Item) -> None:
        nonlocal done
        result = runner.process(item)
        with stopwatch.timing("write"):
            for sink in sinks:
                sink.write(result)
        done += 1

    with OutputFolder(output, source.files, _title(inputs, command)) as folder:
        sinks = _sinks(folder, source, pipeline, command, settings.only)
        sinks += [Viewer(folder, command.name, save_view)] if view or save_view else []
        sinks.append(Summary(values.get(LidarSettings).ground_labels))
        items = stopwatch.frames(_within(source, settings.start, settings.end))
        skipped = for_each(items, source.length, process) + runner.bad_messages
        for sink in sinks if done else ():
            sink.finish()
    if done:
        click.echo(stopwatch.table())
    frames = f"{done:,} frame{'s' * (done != 1)}"
    click.echo(
        f"{frames} on {pipeline.parts.device}, {skipped:,} skipped; see {click.format_filename(output)}"
    )
    sys.exit(EXIT_SKIPPED if skipped else 0)


def _within(items: Iterable[Item], start: float, end: float | None) -> Iterator[Item]:
    first, last, is_empty = None, 0.0, True
    for item in items:
        first = item.time if first is None else first
        last = (item.time - first) / 1e9
        if end is not None and last > end:
            break
        if last >= start:
            is_empty = False
            yield item
    if is_empty and first is not None:
        raise SettingError(f"no frame lies between --start and --end; the nearest is at {last:g} s")


def _values(kind: type[Pipeline], parameters: dict[str, dict[str, Any]], flags: dict[str, Any]) -> Values:
    """The flags over the parameters of the nodes that the command stands for."""
    assert kind.COMMAND
    merger, values = [MergePipeline.NODE] * (KINDS[kind.INPUT.name] is SCANS), Values({})
    for node in *merger, *kind.COMMAND.also_of, kind.NODE:
        values |= parameters[node]
    return values | given(flags)


def _is_one_cloud(source: BagSource) -> bool:
    return [source.bag.topics[topic] for topic in source.topics] == [types.CLOUD]


def _set_up(kind: type[Pipeline], values: Values, flags: dict[str, Any], merges: bool) -> Pipeline:
    if flags.get("tracking_frame") and not values.get(ObjectTrackSwitch).track:
        raise SettingError("--tracking-frame needs --track")
    if not values.get(_SegmentSwitch).segment:
        if flags["model"]:
            raise SettingError("--model and --no-segment contradict each other")
        kind = ClusterPipeline
    return Merged(Parts(values), kind) if merges and kind is not MergePipeline else kind(Parts(values))


def _title(inputs: tuple[Path, ...], command: Command) -> str:
    path = Path(os.path.abspath(inputs[0]))  # noqa: PTH100 - a link keeps its own name, and .. gets one
    path = path.parent if path.name == METADATA else path
    return (
        f"{path.name if path.is_dir() else stem(path)}_{command.name}" if len(inputs) == 1 else command.name
    )


def _sinks(
    folder: OutputFolder, source: Source, pipeline: Pipeline, command: Command, only: tuple[str, ...]
) -> list[Sink]:
    topics = {name: kind for name, kind in pipeline.outputs.items() if name not in pipeline.unused_outputs}
    known = list(topics if isinstance(source, BagSource) else command.files)
    if unknown := set(only) - set(known):
        raise SettingError(
            f"--only takes {', '.join(known)} for this input, not {', '.join(sorted(unknown))}"
        )
    outputs = [name for name in known if (name in only if only else name != pictures.COMPRESSED)]
    sinks: list[Sink] = []
    if isinstance(source, BagSource):
        prefix = command.topic_prefix or PIPELINE_COMMANDS[command.name].NODE
        sinks.append(BagFile(folder, source, prefix, {name: topics[name] for name in outputs}))
    elif isinstance(source, FileSource):
        sinks += [FrameFiles(folder, source.stems, name) for name in outputs if name in FRAME_FILES]
    elif isinstance(source, VideoSource) and "image" in outputs:
        sinks.append(VideoFile(folder, source.fps))
    if "detections" in outputs:
        sinks.append(JsonLines(folder, source))
    if {"keypoints", "coco"} & set(outputs) and not isinstance(source, BagSource):
        sinks.append(Coco(folder, source))
    return sinks


def _parameter_flags(reads_pictures: bool) -> list[click.Option]:
    presets = click.Choice(PRESETS.choices, case_sensitive=False)
    preset = click.Option(
        ["--preset"], type=presets, help="Settings for whole objects, under a file and flags."
    )
    file = click.Option(
        ["--params-file"],
        type=EXISTING_PATH,
        help="A parameter file, as for the launch files; flags override it.",
    )
    namespace = click.Option(["--namespace"], default="", help="Of the nodes, if that file names one.")
    return [file, namespace] if reads_pictures else [preset, file, namespace]


def _command(kind: type[Pipeline], name: str) -> click.Command:
    reads = KINDS[kind.INPUT.name]
    more = () if reads is PICTURES else (*MergePipeline.SETTINGS, _MountSettings, BinSettings)
    folder = click.Path(file_okay=False, path_type=Path)
    parameters = [
        click.Argument(["inputs"], type=EXISTING_PATH, nargs=-1, required=True, metavar="INPUT…"),
        click.Option(["-o", "--output"], type=folder, required=True, help="The folder for the results."),
        click.Option(
            ["--view"], is_flag=True, help="Show the results in Rerun; without a display, as --save-view."
        ),
        click.Option(["--save-view"], is_flag=True, help="Save Rerun's recording as a file."),
        *_parameter_flags(reads is PICTURES),
        click.Option(["--topic"], multiple=True, metavar="TEXT", help=reads.topic_help),
        *flags_for(
            [_RunSettings, *kind.SETTINGS, *[_SegmentSwitch, DetectorFlags] * (kind is LidarPipeline), *more],
            ["inputs"],
        ),
        *(flag_for(Setting(one.name, str, description=one.description)) for one in kind.SIDE_INPUTS),
    ]
    others = "a video or a bag" if reads is PICTURES else "or a bag"
    text = f"{inspect.getdoc(kind)}\n\nINPUT is {reads.files}, a folder of them, {others}."
    return click.Command(name, params=parameters, callback=functools.partial(_run, kind), help=text)


COMMANDS = {name: _command(kind, name) for name, kind in PIPELINE_COMMANDS.items()}
