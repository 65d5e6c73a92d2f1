"""The sobel_filter node."""

from typing import ClassVar

from ..filters import SobelFilter
from ..frames import Image
from ..outputs import Outputs
from ..parameters.settings import CameraSettings
from ..wire import Header, types
from ..wire.sensor import encode_image
from .inputs import Input, image_input
from .node import PerceptionNode


class SobelFilterNode(PerceptionNode):
    NAME = "sobel_filter"
    STAGES = (SobelFilter,)
    OUTPUTS: ClassVar = {"image": types.IMAGE}

    def input(self) -> Input:
        return image_input(self, self.parameters.get(CameraSettings).transport)

    def process(self, header: Header, image: Image) -> Outputs:
        edges = self.stage(SobelFilter)(self.resident(image))
        return {"image": lambda: encode_image(header, Image.from_array(edges))}


main = SobelFilterNode.main
