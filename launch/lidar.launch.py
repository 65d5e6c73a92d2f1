"""Segments lidar scans and clusters them into objects."""

from gpu_perception.ros.launching import describe
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    return describe(lidar=True)
