"""The lidar nodes and the camera nodes together."""

from gpu_perception.ros.launching import describe
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    return describe(lidar=True, camera=True)
