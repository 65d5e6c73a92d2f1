"""Turns the stages' results into the messages of the nodes' topics, without ROS."""

from collections.abc import Callable
from typing import TypeAlias

Outputs: TypeAlias = dict[str, Callable[[], bytes]]
"""How to make each topic's message. Only the messages that somebody wants are made."""
