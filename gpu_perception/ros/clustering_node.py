"""What the two nodes that cluster share."""

from typing import ClassVar

from sensor_msgs.msg import PointCloud2
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import MarkerArray

from ..clustering import EuclideanClusterer
from ..frames import Cloud
from ..gpu.arrays import Array
from ..labels import LabelTable
from ..outputs import Outputs
from ..outputs.lidar import ClusterOutputs
from ..wire import Header
from .inputs import POINTS, Input
from .node import PerceptionNode
from .settings import MarkerSettings


class ClusteringNode(PerceptionNode):
    # The smallest first, so that a planner does not wait for RViz's cloud.
    OUTPUTS: ClassVar[dict[str, type]] = {
        "detections": Detection3DArray,
        "markers": MarkerArray,
        "points": PointCloud2,
    }

    label_table: LabelTable

    def set_up(self) -> None:
        self._oversized = self.details["oversized_clusters"] = 0

    def input(self) -> Input:
        return POINTS

    def cluster(self, header: Header, cloud: Cloud, intensity: str | None, labels: Array | None) -> Outputs:
        clusters = self.stage(EuclideanClusterer)(cloud, labels)
        self._oversized += clusters.oversized
        self.details["oversized_clusters"] = self._oversized
        max_markers = self.parameters.get(MarkerSettings).max_markers
        return ClusterOutputs(
            header, cloud, intensity, labels, clusters, self.label_table, max_markers
        ).outputs()
