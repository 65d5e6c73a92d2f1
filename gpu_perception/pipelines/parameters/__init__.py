"""The nodes' parameters, presets and parameter files, for the nodes, the launch files and the command."""

from .files import PRESETS, read_parameters
from .nodes import DECLARED

__all__ = ["DECLARED", "PRESETS", "read_parameters"]
