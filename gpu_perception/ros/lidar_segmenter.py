"""The lidar_segmenter node."""

from typing import ClassVar

from sensor_msgs.msg import Image, PointCloud2

from ..frames import Cloud
from ..outputs import Outputs
from ..outputs.lidar import segmentation_outputs
from ..segmentation import LidarSegmenter
from ..wire import Header
from .lidar_node import LidarNode
from .settings import FrameSettings


class LidarSegmenterNode(LidarNode):
    NAME = "lidar_segmenter"
    STAGES = (LidarSegmenter,)
    SETTINGS = (FrameSettings,)
    OUTPUTS: ClassVar = {"points": PointCloud2, "obstacles": PointCloud2, "range_image": Image}

    def process(self, header: Header, cloud: Cloud) -> Outputs:
        cloud, segmenter = self.resident(cloud), self.stage(LidarSegmenter)
        return segmentation_outputs(
            header, cloud, segmenter, segmenter(cloud, transform=self.to_target(header))
        )


main = LidarSegmenterNode.main
