"""Turns the stages' results into the values and messages of the nodes' topics, without ROS."""

from .output import Output, Outputs

__all__ = ["Output", "Outputs"]
