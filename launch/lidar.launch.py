"""Finds the ground and the objects in lidar scans; on demand, merges sensors and maps obstacles."""

from gpu_perception.pipelines import wiring
from gpu_perception.ros.launching import describe
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    return describe(lidar=wiring.LIDAR)
