"""Clouds and images as they arrive: bytes plus their layout, on the host or on the device."""

from .cloud import Cloud, Column, as_cloud
from .fields import Field
from .image import Image, as_image
from .transform import Transform, as_transform

__all__ = ["Cloud", "Column", "Field", "Image", "Transform", "as_cloud", "as_image", "as_transform"]
