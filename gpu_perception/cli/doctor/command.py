"""Runs the checks and prints their findings."""

import sys

import click

from ...core.words import counted
from . import checks

_COLOURS = {checks.OK: "green", checks.NOTE: "yellow", checks.PROBLEM: "red"}


@click.command()
def doctor() -> None:
    """Check the GPU, the libraries and ROS, and test the kernels.

    Each problem comes with the command that mends it, and makes the exit code 1.
    """
    problems = 0
    for finding in checks.all_findings():
        level = click.style(f"{finding.level:<9}", fg=_COLOURS[finding.level])
        click.echo(f"{level}{finding.subject:<15}{finding.text}")
        if finding.remedy:
            click.echo(f"{'':<24}$ {finding.remedy}")
        problems += finding.level == checks.PROBLEM
    click.echo(f"{counted(problems, 'problem')}." if problems else "No problems.")
    sys.exit(bool(problems))
