"""The lidar_pipeline node: segmenter and clusterer in one process, the cloud staying on the GPU."""

from ..clustering import EuclideanClusterer
from ..frames import Cloud
from ..outputs import Outputs, lidar
from ..outputs.lidar import segmentation_outputs
from ..outputs.objects import Scan
from ..segmentation import LidarSegmenter
from ..tracking import ObjectTracker
from ..wire import Header
from .clustering_node import ClusteringNode


class LidarPipelineNode(ClusteringNode):
    NAME = "lidar_pipeline"
    STAGES = (LidarSegmenter, EuclideanClusterer, ObjectTracker)
    OUTPUTS = ClusteringNode.OUTPUTS | lidar.TOPICS

    def set_up(self) -> None:
        super().set_up()
        self.label_table = self.stage(LidarSegmenter).label_table

    def process(self, header: Header, cloud: Cloud) -> Outputs:
        cloud, segmenter = self.resident(cloud), self.stage(LidarSegmenter)
        to_target = self.to_target(header)
        segmentation = segmenter(cloud, transform=to_target)
        outputs = segmentation_outputs(header, cloud, segmenter, segmentation)
        if self.always_runs() or any(map(self.is_wanted, ClusteringNode.OUTPUTS)):
            intensity = segmenter.settings.intensity_of(cloud)
            scan = Scan(header, cloud, intensity, segmentation.labels, segmentation.heights)
            return outputs | self.cluster(scan, to_target)
        return {name: make for name, make in outputs.items() if name != "points"}


main = LidarPipelineNode.main
