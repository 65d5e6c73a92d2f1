"""Runs the gpu-perception command, in this process or as installed."""

import json
import logging
import os
import signal
import subprocess

from click.testing import CliRunner

from gpu_perception.cli.__main__ import main
from gpu_perception.core.log import logger

_NO_DISPLAY = {"DISPLAY": "", "WAYLAND_DISPLAY": ""}


def start(*words, **environment):
    return subprocess.Popen(
        ["gpu-perception", *map(str, words)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        env=os.environ | _NO_DISPLAY | environment,
    )


def run(*words, code=0):
    """What it printed."""
    handlers, on_sigterm = logger.handlers, signal.getsignal(signal.SIGTERM)
    logger.propagate = False
    try:
        result = CliRunner(env=_NO_DISPLAY).invoke(
            main, list(map(str, words)), prog_name="gpu-perception", catch_exceptions=False
        )
    finally:
        logger.handlers, logger.propagate = handlers, True
        logger.setLevel(logging.NOTSET)
        signal.signal(signal.SIGTERM, on_sigterm)
    assert (result.exit_code, "Traceback" in result.output) == (code, False), result.output
    return result.output


def run_installed(*words, code=0, **environment):
    """As `run`, for what depends on a fresh process."""
    process = start(*words, **environment)
    output, _ = process.communicate(timeout=600)
    assert (process.returncode, "Traceback" in output) == (code, False), output
    return output


def json_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def names(folder):
    return sorted(path.name for path in folder.iterdir())
