"""A command for each job."""

import functools
import inspect
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from ...errors import SettingError
from ...io.files import stem
from ...parameters import PRESETS, read_parameters
from ...settings import Settings, setting
from ..flags import EXISTING_PATH, flags_for, given
from ..progress import EXIT_SKIPPED, for_each
from ..sources import PICTURES, BagSource, FileSource, Item, Source, VideoSource, open_source
from .camera_jobs import BrightnessJob, PoseJob, SobelJob
from .folder import OutputFolder
from .job import Job
from .lidar_jobs import ClusterJob, SegmentJob
from .records import Coco, JsonLines
from .sinks import FRAME_FILES, BagFile, FrameFiles, Sink, VideoFile
from .stopwatch import Stopwatch
from .viewer import Viewer


@dataclass(frozen=True)
class _RunSettings(Settings):
    topic: str = setting("", "The bag's topic to read; empty: its only one of the right type.")
    fps: float = setting(10.0, "Frames a second of files, which have no times.", between=(0.001, 1000))
    only: tuple[str, ...] = setting((), "Write only these outputs, such as detections; empty: all.")


def _run(
    kind: type[Job], inputs: tuple[Path, ...], output: Path, view: bool, save_view: bool, **flags: Any
) -> None:
    settings, stopwatch, done = _RunSettings(**given(_RunSettings, flags)), Stopwatch(), 0
    parameters = read_parameters(flags.get("preset"), flags["params_file"], flags["namespace"])[kind.NODE]
    source = open_source(inputs, kind.READS, settings.fps, settings.topic, flags.get("depth"))
    job = kind(flags, parameters, source, stopwatch)

    def process(item: Item) -> None:
        nonlocal done
        with stopwatch.timing("read"):
            header, frame = item.load()
        result = job.process(item, header, frame)
        with stopwatch.timing("write"):
            for sink in sinks:
                sink.write(result)
        done += 1

    with OutputFolder(output, source.files, _title(inputs, job)) as folder:
        sinks = _sinks(folder, source, job, settings.only)
        sinks += [Viewer(folder, job, save_view)] if view or save_view else []
        skipped = for_each(stopwatch.frames(source), source.length, process)
        for sink in sinks if done else ():
            sink.finish()
    if done:
        click.echo(stopwatch.table())
    frames = f"{done:,} frame{'s' * (done != 1)}"
    click.echo(f"{frames} on {job.device}, {skipped:,} skipped; see {click.format_filename(output)}")
    sys.exit(EXIT_SKIPPED if skipped else 0)


def _title(inputs: tuple[Path, ...], job: Job) -> str:
    path = Path(os.path.abspath(inputs[0]))  # noqa: PTH100 - a link keeps its own name, and .. gets one
    return f"{path.name if path.is_dir() else stem(path)}_{job.NAME}" if len(inputs) == 1 else job.NAME


def _sinks(folder: OutputFolder, source: Source, job: Job, only: tuple[str, ...]) -> list[Sink]:
    known = list(job.TOPICS if isinstance(source, BagSource) else job.FILES)
    if unknown := set(only) - set(known):
        raise SettingError(
            f"--only takes {', '.join(known)} for this input, not {', '.join(sorted(unknown))}"
        )
    outputs = [name for name in known if name in (only or known)]
    sinks: list[Sink] = []
    if isinstance(source, BagSource):
        sinks.append(BagFile(folder, source, job, outputs))
    elif isinstance(source, FileSource):
        sinks += [FrameFiles(folder, source.stems, name) for name in outputs if name in FRAME_FILES]
    elif isinstance(source, VideoSource) and "image" in outputs:
        sinks.append(VideoFile(folder, source.fps))
    if "detections" in outputs:
        sinks.append(JsonLines(folder, source))
    if "keypoints" in outputs and not isinstance(source, BagSource):
        sinks.append(Coco(folder, source))
    return sinks


def _parameter_flags(job: type[Job]) -> list[click.Option]:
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
    return [file, namespace] if job.READS is PICTURES else [preset, file, namespace]


def _command(job: type[Job]) -> click.Command:
    folder = click.Path(file_okay=False, path_type=Path)
    parameters = [
        click.Argument(["inputs"], type=EXISTING_PATH, nargs=-1, required=True, metavar="INPUT…"),
        click.Option(["-o", "--output"], type=folder, required=True, help="The folder for the results."),
        click.Option(
            ["--view"], is_flag=True, help="Show the results in Rerun; without a display, as --save-view."
        ),
        click.Option(["--save-view"], is_flag=True, help="Save Rerun's recording as a file."),
        *_parameter_flags(job),
        *flags_for([_RunSettings, *job.SETTINGS]),
    ]
    others = "a video or a bag" if job.READS is PICTURES else "or a bag"
    text = f"{inspect.getdoc(job)}\n\nINPUT is {job.READS.files}, a folder of them, {others}."
    return click.Command(job.NAME, params=parameters, callback=functools.partial(_run, job), help=text)


pose, segment, cluster, sobel, brightness = map(
    _command, (PoseJob, SegmentJob, ClusterJob, SobelJob, BrightnessJob)
)
