"""Finds edges in camera images and, given models, objects and people."""

from gpu_perception.pipelines import wiring
from gpu_perception.ros.launching import describe
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    return describe(camera=wiring.CAMERA)
