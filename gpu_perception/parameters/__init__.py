"""The nodes' parameters, presets and parameter files, for the nodes, the launch files and the command."""

from .files import PRESETS, read_parameters
from .nodes import NODE_SETTINGS

__all__ = ["NODE_SETTINGS", "PRESETS", "read_parameters"]
