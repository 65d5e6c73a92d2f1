"""The brightness_filter node."""

from typing import ClassVar

from ..filters import BrightnessFilter
from ..frames import Image
from ..outputs import Outputs
from ..parameters.settings import CameraSettings
from ..wire import Header, types
from ..wire.sensor import encode_image
from .inputs import Input, image_input
from .node import PerceptionNode


class BrightnessFilterNode(PerceptionNode):
    NAME = "brightness_filter"
    STAGES = (BrightnessFilter,)
    OUTPUTS: ClassVar = {"image": types.IMAGE}

    def input(self) -> Input:
        # The output is in the input's encoding, which a conversion would lose.
        return image_input(self, self.parameters.get(CameraSettings).transport, convert_others=False)

    def process(self, header: Header, image: Image) -> Outputs:
        scaled = self.stage(BrightnessFilter)(self.resident(image))
        return {"image": lambda: encode_image(header, scaled)}


main = BrightnessFilterNode.main
