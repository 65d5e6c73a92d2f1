"""A command for each step of the wiring that has one."""

import functools
import inspect
from pathlib import Path

import click

from ...core.settings import Setting, Settings
from ...io.bin_scans import BinSettings
from ...pipelines import chain
from ...pipelines.inputs import IMAGE
from ...pipelines.parameters import PRESETS
from ...pipelines.settings import ScanMatchingSwitch
from ...pipelines.steps import Step
from ...pipelines.wiring import MERGER, SEGMENTER, STEPS, WIRED
from ..flags import EXISTING_PATH, flag_for, flags_for
from ..sources import KINDS, PICTURES
from .cameras import DetectorFlags
from .run import run
from .settings import MountSettings, RunSettings, SegmentSwitch

_COMMON = [
    "output",
    "model",
    "track",
    "detector",
    "video",
    "view",
    "preset",
    "topic",
    "target_frame",
    "fixed_frame",
    "mount",
    "ego_box",
    "max_obstacle_height",
    "classes",
    "confidence",
    "depth",
    "gain",
    "only",
    "start",
    "end",
    "params_file",
    "device",
    "help",
]


class _SortedCommand(click.Command):
    def format_options(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        records = {
            flag.name: record
            for flag in self.get_params(context)
            if (record := flag.get_help_record(context))
        }
        common = [records.pop(name) for name in _COMMON if name in records]
        for title, flags in ("Common options", common), ("Further options", list(records.values())):
            with formatter.section(title):
                formatter.write_dl(flags)


def _parameter_flags(reads_pictures: bool) -> list[click.Option]:
    presets = click.Choice(PRESETS.choices, case_sensitive=False)
    preset = click.Option(
        ["--preset"], type=presets, default="auto", help="auto follows the scene; none gives plain clusters."
    )
    file = click.Option(
        ["--params-file"],
        type=EXISTING_PATH,
        help="A parameter file, as for the launch files; flags override it.",
    )
    namespace = click.Option(["--namespace"], default="", help="Of the nodes, if that file names one.")
    return [file, namespace] if reads_pictures else [preset, file, namespace]


def _setting_flags(step: Step) -> list[click.Parameter]:
    steps = [step, *reversed(step.upstream)]
    classes: list[type[Settings]] = [RunSettings, *chain.settings_of(steps)]
    if SEGMENTER in step.upstream:
        classes.append(SegmentSwitch)
    if step.links:
        classes.append(ScanMatchingSwitch)
    if step.named_by:
        classes.append(DetectorFlags)
    if step.pipeline.INPUT is not IMAGE:
        classes += [MountSettings, BinSettings]
    return flags_for(classes, without=["inputs", *WIRED])


def _command(step: Step, name: str) -> click.Command:
    reads = KINDS[step.pipeline.INPUT.name]
    folder = click.Path(file_okay=False, path_type=Path)
    parameters = [
        click.Argument(["inputs"], type=EXISTING_PATH, nargs=-1, required=True, metavar="INPUT…"),
        click.Option(["-o", "--output"], type=folder, required=True, help="The folder for the results."),
        click.Option(
            ["--view"], is_flag=True, help="Show the results in Rerun; without a display, as --save-view."
        ),
        click.Option(["--save-view"], is_flag=True, help="Save Rerun's recording as a file."),
        *[click.Option(["--video"], is_flag=True, help="Save a video of the results.")]
        * (step not in (MERGER, SEGMENTER)),
        *_parameter_flags(reads is PICTURES),
        click.Option(["--topic"], multiple=True, metavar="TEXT", help=reads.topic_help),
        *_setting_flags(step),
        *(flag_for(Setting(one.name, str, description=one.description)) for one in step.pipeline.SIDE_INPUTS),
    ]
    others = "a video or a bag" if reads is PICTURES else "or a bag"
    text = f"{inspect.getdoc(step.pipeline)}\n\nINPUT is {reads.files}, a folder of them, {others}."
    return _SortedCommand(name, params=parameters, callback=functools.partial(run, step), help=text)


COMMANDS = {
    command.name: _command(step, command.name) for step in STEPS if (command := step.pipeline.COMMAND)
}
