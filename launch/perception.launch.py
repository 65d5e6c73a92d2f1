"""The lidar nodes and the camera nodes together. The detectors name the lidar's objects."""

from gpu_perception.pipelines import wiring
from gpu_perception.ros.launching import describe
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    return describe(lidar=wiring.LIDAR, camera=wiring.CAMERA)
