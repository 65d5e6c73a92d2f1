"""Image filters."""

from .brightness import BrightnessFilter, BrightnessSettings
from .sobel import SobelFilter, SobelSettings

__all__ = ["BrightnessFilter", "BrightnessSettings", "SobelFilter", "SobelSettings"]
