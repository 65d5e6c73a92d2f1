"""What the lidar nodes share."""

from ..frames import Transform
from ..frames.packing import prepare_packing
from ..parameters.settings import FrameSettings
from ..wire import Header
from .inputs import POINTS, Input
from .node import PerceptionNode
from .transforms import Transforms


class LidarNode(PerceptionNode):
    def __init__(self) -> None:
        super().__init__()
        self.transforms = Transforms(self)

    def set_up(self) -> None:
        if self.parameters.get(FrameSettings).target_frame:
            self.transforms.listen()
        if self.on_gpu:
            prepare_packing()

    def input(self) -> Input:
        return POINTS

    def to_target(self, header: Header) -> Transform | None:
        settings = self.parameters.get(FrameSettings)
        return self.transforms.look_up(settings.target_frame, header, settings.tf_timeout)
