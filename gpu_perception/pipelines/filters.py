"""The image filters."""

from ..camera.filters import BrightnessFilter, BrightnessSettings, SobelFilter, SobelSettings
from ..frames import Image
from .inputs import IMAGE
from .matcher import Match
from .outputs import Outputs, pictures
from .pipeline import Command, Pipeline


class SobelPipeline(Pipeline):
    """Find the edges in pictures."""

    NODE, COMMAND = "sobel_filter", Command("sobel", files=("image",))
    SETTINGS = (SobelSettings,)
    INPUT, OUTPUTS = IMAGE, pictures.TOPICS

    def set_up(self) -> None:
        self._sobel = self.parts.add("sobel", SobelFilter)

    def process(self, match: Match) -> Outputs:
        edges = self._sobel(self.parts.resident(self.parts.picture(match.frame)))
        return pictures.picture_outputs(match.header, lambda: Image.from_array(edges), self.parts.compress)


class BrightnessPipeline(Pipeline):
    """Scale the brightness of pictures."""

    NODE, COMMAND = "brightness_filter", Command("brightness", files=("image",))
    SETTINGS = (BrightnessSettings,)
    INPUT, OUTPUTS = IMAGE, pictures.TOPICS

    def set_up(self) -> None:
        self._brightness = self.parts.add("brightness", BrightnessFilter)

    def process(self, match: Match) -> Outputs:
        scaled = self._brightness(self.parts.resident(self.parts.picture(match.frame)))
        return pictures.picture_outputs(match.header, lambda: scaled, self.parts.compress)
