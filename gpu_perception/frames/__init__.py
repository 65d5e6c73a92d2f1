"""Clouds and images as they arrive: bytes plus their layout, on the host or on the device."""

from .camera import Camera
from .cloud import Cloud, Column, as_cloud
from .fields import Field
from .grid import Grid
from .image import Image, as_image
from .laser_scan import LaserScan
from .transform import Transform, as_transform

__all__ = [
    "Camera",
    "Cloud",
    "Column",
    "Field",
    "Grid",
    "Image",
    "LaserScan",
    "Transform",
    "as_cloud",
    "as_image",
    "as_transform",
]
