"""Finds edges in camera images and, given a model, people."""

from gpu_perception.ros.launching import describe
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    return describe(camera=True)
