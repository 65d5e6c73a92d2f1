"""Turns the stages' results into the messages of the nodes' topics, without ROS."""

from collections.abc import Callable
from typing import TypeAlias

from ..wire import Bytes

Outputs: TypeAlias = dict[str, Callable[[], Bytes]]
"""How to make each topic's message. Only the messages that somebody wants are made."""
