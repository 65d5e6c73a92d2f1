"""Runs the installed gpu-perception command."""

import json
import os
import subprocess


def start(*words, **environment):
    return subprocess.Popen(
        ["gpu-perception", *map(str, words)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        env=os.environ | {"DISPLAY": "", "WAYLAND_DISPLAY": ""} | environment,
    )


def run(*words, code=0, **environment):
    """What it printed."""
    process = start(*words, **environment)
    output, _ = process.communicate(timeout=600)
    assert (process.returncode, "Traceback" in output) == (code, False), output
    return output


def json_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def names(folder):
    return sorted(path.name for path in folder.iterdir())
