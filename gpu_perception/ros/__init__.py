"""The ROS 2 nodes and what the launch files share. No other package imports ROS, apart from the demo."""

import importlib

from . import signals


def start(node: str) -> None:
    """What the executables call. It catches signals before it imports anything slow."""
    signals.catch()
    importlib.import_module(f".{node}", __package__).main()
