"""The image filters."""

import dataclasses

from ..filters import BrightnessFilter, BrightnessSettings, SobelFilter, SobelSettings
from ..frames import Image
from ..outputs import Output, Outputs
from ..wire import types
from ..wire.sensor import encode_image
from .inputs import IMAGE
from .matcher import Match
from .pipeline import Command, Pipeline


class SobelPipeline(Pipeline):
    """Find the edges in pictures."""

    NODE, COMMAND = "sobel_filter", Command("sobel", files=("image",))
    SETTINGS = (SobelSettings,)
    INPUT, OUTPUTS = IMAGE, {"image": types.IMAGE}

    def set_up(self) -> None:
        self._sobel = self.parts.add("sobel", SobelFilter)

    def process(self, match: Match) -> Outputs:
        edges = self._sobel(self.parts.resident(match.frame))
        return {"image": Output(match.header, lambda: Image.from_array(edges), encode_image)}


class BrightnessPipeline(Pipeline):
    """Scale the brightness of pictures."""

    NODE, COMMAND = "brightness_filter", Command("brightness", files=("image",))
    SETTINGS = (BrightnessSettings,)
    INPUT, OUTPUTS = dataclasses.replace(IMAGE, keeps_encoding=True), {"image": types.IMAGE}

    def set_up(self) -> None:
        self._brightness = self.parts.add("brightness", BrightnessFilter)

    def process(self, match: Match) -> Outputs:
        scaled = self._brightness(self.parts.resident(match.frame))
        return {"image": Output(match.header, lambda: scaled, encode_image)}
