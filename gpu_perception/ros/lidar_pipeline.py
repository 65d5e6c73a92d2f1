"""The lidar_pipeline node: segmenter and clusterer in one process, the cloud staying on the GPU."""

import functools
from typing import ClassVar

from sensor_msgs.msg import Image, PointCloud2

from ..clustering import EuclideanClusterer
from ..frames import Cloud
from ..outputs import Outputs
from ..outputs.lidar import segmentation_outputs
from ..segmentation import LidarSegmenter
from ..wire import Header
from .clustering_node import ClusteringNode
from .settings import MarkerSettings


class LidarPipelineNode(ClusteringNode):
    NAME = "lidar_pipeline"
    STAGES = (LidarSegmenter, EuclideanClusterer)
    SETTINGS = (MarkerSettings,)
    OUTPUTS: ClassVar = ClusteringNode.OUTPUTS | {"obstacles": PointCloud2, "range_image": Image}

    def set_up(self) -> None:
        super().set_up()
        self.label_table = self.stage(LidarSegmenter).label_table

    def process(self, header: Header, cloud: Cloud) -> Outputs:
        cloud, segmenter = self.resident(cloud), self.stage(LidarSegmenter)
        segmentation = segmenter(cloud)
        intensity = segmenter.settings.intensity_field or cloud.intensity_name
        # Clustering waits until one of its own outputs is wanted.
        clustered = functools.cache(lambda: self.cluster(header, cloud, intensity, segmentation.labels))
        later = {
            name: functools.partial(lambda name: clustered()[name](), name) for name in ClusteringNode.OUTPUTS
        }
        return segmentation_outputs(header, cloud, segmenter, segmentation) | later


main = LidarPipelineNode.main
