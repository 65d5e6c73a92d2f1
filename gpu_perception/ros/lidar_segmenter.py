"""The lidar_segmenter node."""

from ..frames import Cloud
from ..outputs import Outputs, lidar
from ..outputs.lidar import segmentation_outputs
from ..segmentation import LidarSegmenter
from ..wire import Header
from .lidar_node import LidarNode


class LidarSegmenterNode(LidarNode):
    NAME = "lidar_segmenter"
    STAGES = (LidarSegmenter,)
    OUTPUTS = lidar.TOPICS

    def process(self, header: Header, cloud: Cloud) -> Outputs:
        cloud, segmenter = self.resident(cloud), self.stage(LidarSegmenter)
        return segmentation_outputs(
            header, cloud, segmenter, segmenter(cloud, transform=self.to_target(header))
        )


main = LidarSegmenterNode.main
