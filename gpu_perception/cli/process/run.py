"""One run of a command, from its flags to its files."""

import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import click

from ...core.errors import SettingError
from ...core.log import logger
from ...core.memory import tune_memory
from ...core.settings import Values
from ...core.words import counted
from ...gpu.stage import LidarSettings
from ...io import find_bag
from ...io.bag_files import METADATA
from ...io.bin_scans import BinSettings
from ...io.files import stem
from ...pipelines import Parts, Pipeline, chain
from ...pipelines.discovery import looks_along_z, robot_frame_of
from ...pipelines.inputs import IMAGE
from ...pipelines.outputs import pictures
from ...pipelines.parameters import read_parameters
from ...pipelines.pipeline import Command
from ...pipelines.settings import ObjectTrackSwitch, SensorSettings, TargetSettings
from ...pipelines.steps import Request, Step, running
from ...pipelines.wiring import MERGER
from ...wire import types
from .. import interrupts
from ..flags import given
from ..progress import EXIT_SKIPPED, for_each
from ..sensor_source import SensorSource
from ..sources import KINDS, SCANS, BagSource, FileSource, Item, Source, VideoSource, open_source
from . import mount
from .cameras import detector_for, with_cameras
from .folder import OutputFolder
from .records import Coco, Csv, JsonLines, Trajectory
from .runner import Runner
from .settings import MountSettings, RunSettings
from .sinks import FRAME_FILES, BagFile, FrameFiles, Sink
from .stopwatch import Stopwatch
from .summary import Summary
from .video import VideoFile, video_of
from .viewer import Viewer


def run(
    step: Step, inputs: tuple[Path, ...], output: Path, view: bool, save_view: bool, **flags: Any
) -> None:
    command = step.pipeline.COMMAND
    assert command
    parameters = read_parameters(flags.get("preset"), flags["params_file"], flags["namespace"])
    values = _values(step, parameters, flags)
    settings = values.get(RunSettings)
    source = _open(step, inputs, values, flags)
    values |= {"inputs": source.topics if isinstance(source, BagSource) else SensorSettings().inputs}
    if isinstance(source, BagSource) and step.pipeline.INPUT is not IMAGE and step is not MERGER:
        values |= _upright_frame(source, values)
    detector = None
    if step.named_by:
        values = with_cameras(values, source, are_given=bool(flags["camera_detections"]))
        detector = detector_for(
            step.named_by, values, parameters[step.named_by.name], draws=view or save_view
        )
    pipeline = chain.set_up(_steps(step, values, source, flags), Parts(values))
    if not _has_side_inputs(step, flags):
        pipeline.unused_outputs = *pipeline.unused_outputs, *pipeline.SIDE_OUTPUTS
    stopwatch, done = Stopwatch(), 0
    runner = Runner(pipeline, source, flags, values.get(MountSettings).mount, stopwatch, detector)

    def process(item: Item) -> None:
        nonlocal done
        result = runner.process(item)
        with stopwatch.timing("write"), interrupts.held_back():
            for sink in sinks:
                sink.write(result)
            done += 1

    with OutputFolder(output, source.files, _title(inputs, command), command.name) as folder:
        sinks = _sinks(folder, source, pipeline, step, settings.only)
        if flags.get("video") and not any(isinstance(sink, VideoFile) for sink in sinks):
            sinks.append(video_of(folder, source, pipeline, settings.fps))
        if view or save_view:
            sinks.append(Viewer(folder, command.name, save_view))
        sinks.append(Summary(values.get(LidarSettings).ground_labels))
        items = stopwatch.frames(_within(source, settings.start, settings.end))
        tune_memory()
        try:
            skipped = for_each(items, source.length, process) + runner.bad_messages
        except BaseException:
            _finish(sinks if done else [], folder, is_partial=True)
            raise
        if done:
            _finish(sinks, folder, is_partial=False)
            click.echo(stopwatch.table())
    frames = f"{counted(done, 'frame')} on {pipeline.parts.device}"
    click.echo(f"{frames}, {skipped:,} skipped; see {click.format_filename(output)}")
    sys.exit(EXIT_SKIPPED if skipped else 0)


def _finish(sinks: list[Sink], folder: OutputFolder, is_partial: bool) -> None:
    """One output that fails does not cost the others."""
    errors = []
    with interrupts.held_back():
        folder.end(is_partial)
        for sink in sinks:
            try:
                sink.finish()
            except OSError as error:
                errors.append(error)
    if is_partial and folder.published:
        logger.info("the finished frames are kept in %s", ", ".join(folder.published))
    if errors and not is_partial:
        raise errors[0]


def _values(step: Step, parameters: dict[str, dict[str, Any]], flags: dict[str, Any]) -> Values:
    """The flags over the parameters of the nodes that the command stands for."""
    values = Values({})
    for one in *step.upstream, step:
        values |= parameters[one.name]
    values |= given(flags)
    if step.pipeline.INPUT is IMAGE and not _has_side_inputs(step, flags):
        if flags.get("target_frame") or flags.get("tracking_frame"):
            raise SettingError("--target-frame and --tracking-frame need --depth")
        values |= {"target_frame": "", "tracking_frame": ""}
    if values.get(MountSettings).mount and not values.get(TargetSettings).target_frame:
        values |= {"target_frame": "base_link"}
    if flags.get("tracking_frame") and not values.get(ObjectTrackSwitch).track:
        raise SettingError("--tracking-frame needs --track")
    if flags.get("segment") is False and flags["model"]:
        raise SettingError("--model and --no-segment contradict each other")
    return values


def _upright_frame(source: BagSource, values: Values) -> dict[str, Any]:
    """A depth camera's own frame has z forward, and so cannot be the default target."""
    topic = source.topics[0]
    if values.get(TargetSettings).target_frame or not looks_along_z(source.bag, topic):
        return {}
    if target := robot_frame_of(source.bag, topic):
        logger.info("the results are in %s", target)
        return {"target_frame": target}
    if not (found := mount.measure(source.bag, topic)):
        raise SettingError(f"{topic} does not show which way is up; give --target-frame or --mount")
    logger.info("going by the floor: --mount %s", ",".join(map(str, mount.as_mount(found))))
    return {"target_frame": "base_footprint", "mount": mount.as_mount(found)}


def _has_side_inputs(step: Step, flags: dict[str, Any]) -> bool:
    return any(flags.get(one.name) for one in step.pipeline.SIDE_INPUTS[:1])


def _open(step: Step, inputs: tuple[Path, ...], values: Values, flags: dict[str, Any]) -> Source:
    kind, sensors = KINDS[step.pipeline.INPUT.name], values.get(SensorSettings)
    topics = [one for one in flags["topic"] if one]
    if not topics and sensors.inputs != SensorSettings().inputs and find_bag(inputs[0]):
        topics = list(sensors.inputs)
    fps, bins = values.get(RunSettings).fps, values.get(BinSettings)
    source = open_source(inputs, kind, fps, topics, flags.get("depth"), bins)
    if kind is SCANS and isinstance(source, BagSource) and source.message_types != [types.CLOUD]:
        if values.get(MountSettings).mount and len(source.topics) > 1:
            raise SettingError("--mount is one sensor's; several need the bag's tf")
        return SensorSource(source, sensors.sync_timeout)
    return source


def _steps(step: Step, values: Values, source: Source, flags: dict[str, Any]) -> list[Step]:
    switches = {one.switch: flags[one.switch] for one in step.upstream if flags.get(one.switch) is not None}
    if step.switch:
        switches[step.switch] = True
    sensors = source.message_types if isinstance(source, SensorSource) else [types.CLOUD]
    return [*running(step.upstream, Request(lambda _: values, switches, sensors)), step]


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


def _title(inputs: tuple[Path, ...], command: Command) -> str:
    path = Path(os.path.abspath(inputs[0]))  # noqa: PTH100 - a link keeps its own name, and .. gets one
    path = path.parent if path.name == METADATA else path
    return (
        f"{path.name if path.is_dir() else stem(path)}_{command.name}" if len(inputs) == 1 else command.name
    )


def _sinks(
    folder: OutputFolder, source: Source, pipeline: Pipeline, step: Step, only: tuple[str, ...]
) -> list[Sink]:
    command = step.pipeline.COMMAND
    assert command
    topics = {name: kind for name, kind in pipeline.outputs.items() if name not in pipeline.unused_outputs}
    is_bag = isinstance(source, BagSource)
    files = [name for name in command.files if name not in topics]
    known = [*topics, *files] if is_bag else list(command.files)
    if unknown := set(only) - set(known):
        raise SettingError(
            f"--only takes {', '.join(known)} for this input, not {', '.join(sorted(unknown))}"
        )
    on_request = pictures.COMPRESSED, *command.on_request, *(files if is_bag else ())
    outputs = [name for name in known if (name in only if only else name not in on_request)]
    sinks: list[Sink] = []
    if isinstance(source, BagSource):
        prefix = command.topic_prefix or step.name
        if recorded := {name: topics[name] for name in outputs if name in topics}:
            sinks.append(BagFile(folder, source, prefix, recorded))
        if "labels" in outputs:
            stems = [f"{folder.title}_{number:06}" for number in range(source.length)]
            sinks.append(FrameFiles(folder, stems, "labels"))
    elif isinstance(source, FileSource):
        sinks += [FrameFiles(folder, source.stems, name) for name in outputs if name in FRAME_FILES]
    elif isinstance(source, VideoSource) and "image" in outputs:
        sinks.append(VideoFile(folder, source.fps))
    if "odometry" in outputs:
        sinks.append(Trajectory(folder, source))
    if "detections" in outputs:
        sinks.append(JsonLines(folder, source))
    if "csv" in outputs:
        sinks.append(Csv(folder, source))
    if "coco" in outputs or ("keypoints" in outputs and not is_bag):
        sinks.append(Coco(folder, source))
    return sinks
