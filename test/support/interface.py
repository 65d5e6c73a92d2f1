"""Describes the public interface as facts, one to a line. test/released/ holds those of the release.

To record a release: cd test && ../scripts/with-ros python -m support.interface
"""

import dataclasses
import inspect
import json
import tempfile
from pathlib import Path

import click
import cv2
import numpy as np

import gpu_perception
from gpu_perception.cli.__main__ import main
from gpu_perception.core.settings import declared

from . import bags, data, models
from .command import json_lines, run

RELEASED = Path(__file__).parents[1] / "released"


def missing(name, facts):
    """The facts of released/`name`.txt that no longer hold."""
    return sorted(set((RELEASED / f"{name}.txt").read_text("utf-8").splitlines()) - set(facts))


def python_facts(_folder):
    for name in gpu_perception.__all__:
        export = getattr(gpu_perception, name)
        if not inspect.isclass(export):
            yield from _arguments(name, export)
        elif issubclass(export, Exception):
            yield from (f"{name} is a {base.__name__}" for base in export.__mro__)
        else:
            yield from _arguments(name, getattr(export, "settings_type", export))
            yield from _members(name, export)


def _arguments(name, function):
    parameters = inspect.signature(function).parameters.values()
    required = [p.name for p in parameters if p.default is p.empty and not p.kind.name.startswith("VAR")]
    yield f"{name} needs ({', '.join(required)})"
    for place, parameter in enumerate(parameters):
        where = f" in place {place}" if parameter.kind.name.startswith("POSITIONAL") else ""
        default = "" if parameter.default is parameter.empty else f"={parameter.default!r}"
        yield f"{name} takes {parameter.name}{default}{where}"


def _members(name, kind):
    for member, value in inspect.getmembers(kind):
        if not member.startswith("_") or member in ("__call__", "__len__"):
            yield f"{name} has {member}"
            if inspect.isfunction(value) or inspect.ismethod(value):
                yield from _arguments(f"{name}.{member}", value)
    if dataclasses.is_dataclass(kind):
        yield from (f"{name} has {field.name}" for field in dataclasses.fields(kind))
    for setting in declared(kind.settings_type).values() if hasattr(kind, "settings_type") else ():
        yield from (f"{name} takes {setting.name}={choice}" for choice in setting.choices)
        yield from [f"{name}.update takes {setting.name}"] * setting.live


def flag_facts(_folder):
    context = click.Context(main)
    for name in main.list_commands(context):
        parameters = main.get_command(context, name).params
        yield f"{name} needs ({', '.join(parameter.name for parameter in parameters if parameter.required)})"
        for parameter in parameters:
            kind = "switch" if getattr(parameter, "is_flag", False) else "value"
            yield from (
                f"{name} takes the {kind} {word}" for word in parameter.opts + parameter.secondary_opts
            )


def file_facts(folder):
    """The files that the commands write, with the members of JSON and the fields of PCD."""
    (folder / "in").mkdir()
    scan, picture, person = folder / "in/scan.bin", folder / "in/picture.png", models.one_person(folder)
    data.small_street().tofile(scan)
    np.full(len(data.small_street()), 40, "<u4").tofile(scan.with_suffix(".label"))
    cv2.imwrite(str(picture), data.noise(64, 64, 3))
    for words in [
        ("segment", scan),
        ("cluster", scan, "--track"),
        ("pose", picture, "--track", *person),
        ("pose", bags.with_depth(folder), "--depth", "/depth", *person),
        ("sobel", picture),
        ("brightness", picture),
    ]:
        run(*words, "-o", folder / words[0], "--device", "cpu")
        for path in (folder / words[0]).iterdir():
            yield from (f"{words[0]} writes {path.name}{part}" for part in ("", *_contents(path)))
    report = run("evaluate", scan, "--predictions", scan.parent, "--json")
    yield from (f"evaluate prints {member}" for member in _json_members(json.loads(report)))


def _contents(path):
    if path.suffix == ".pcd":
        header = path.read_bytes().partition(b"DATA")[0].decode().splitlines()
        header = {line.split()[0]: line.split()[1:] for line in header}
        fields = zip(header["FIELDS"], header["TYPE"], header["SIZE"], strict=True)
        return [f" with {name} as {kind}{size} in place {i}" for i, (name, kind, size) in enumerate(fields)]
    if path.suffix in (".json", ".jsonl"):
        content = json_lines(path) if path.suffix == ".jsonl" else json.loads(path.read_text())
        return [f" with {member}" for member in _json_members(content)]
    return [f" with {topic}" for topic in bags.read(path)] if path.is_dir() else []


def _json_members(value, path=""):
    if isinstance(value, dict):
        for name, member in value.items():
            yield from _json_members(member, f"{path}.{name}")
    elif isinstance(value, list):
        for item in value:
            yield from _json_members(item, f"{path}[]")
    elif value is not None:
        yield f"{path}: {type(value).__name__}"


def record():
    from .ros_interface import launch_facts, node_facts

    for describe in python_facts, flag_facts, file_facts, launch_facts, node_facts:
        with tempfile.TemporaryDirectory() as folder:
            lines = sorted(set(describe(Path(folder))))
        path = RELEASED / f"{describe.__name__.removesuffix('_facts')}.txt"
        path.write_text("".join(f"{line}\n" for line in lines), "utf-8")


if __name__ == "__main__":
    record()
