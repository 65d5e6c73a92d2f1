"""Finds the subcommand, and turns errors and signals into messages and exit codes."""

import importlib
import logging
import sys
from typing import Any

import click
from tqdm import tqdm

from ..core.errors import PerceptionError
from ..core.limits import limit_libraries
from ..core.log import logger
from . import interrupts

limit_libraries()

EXIT_BAD_SETUP = 2
EXIT_INTERRUPTED = 130

# Commands are imported on demand, so that doctor runs where NumPy or OpenCV does not.
_TOOLS = {"info": "info", "evaluate": "evaluate", "build": "build", "doctor": "doctor.command"}


def _pipeline_commands() -> dict[str, click.Command]:
    from .process.commands import COMMANDS

    return COMMANDS


class _Commands(click.Group):
    def list_commands(self, _context: click.Context) -> list[str]:
        return [*_pipeline_commands(), *_TOOLS]

    def get_command(self, _context: click.Context, name: str) -> click.Command | None:
        if name not in _TOOLS:
            return _pipeline_commands().get(name)
        return getattr(importlib.import_module(f".{_TOOLS[name]}", __package__), name)

    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except KeyboardInterrupt:
            logger.error("interrupted")
            sys.exit(EXIT_INTERRUPTED)
        except (PerceptionError, OSError) as error:
            logger.error(error)
            sys.exit(EXIT_BAD_SETUP)


class _AboveTheBar(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        level = f"{record.levelname.lower()}: " if record.levelno > logging.INFO else ""
        tqdm.write(level + record.getMessage(), file=sys.stderr)


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(package_name="gpu_perception")
def main() -> None:
    """Find people and objects in recorded data, on the GPU or the CPU."""
    logger.handlers = [_AboveTheBar()]
    logger.setLevel(logging.INFO)
    interrupts.treat_all_as_ctrl_c()


if __name__ == "__main__":
    main()
