"""The euclidean_clusterer node."""

from ..clustering import EuclideanClusterer
from ..errors import ModelError
from ..frames import Cloud
from ..inference import find_model
from ..labels import SEMANTIC_KITTI, LabelTable
from ..outputs import Outputs
from ..outputs.objects import Scan
from ..parameters.settings import NamingSettings
from ..tracking import ObjectTracker
from ..wire import Header
from ..yaml_file import read_mapping
from .clustering_node import ClusteringNode


class EuclideanClustererNode(ClusteringNode):
    NAME = "euclidean_clusterer"
    STAGES = (EuclideanClusterer, ObjectTracker)

    def set_up(self) -> None:
        super().set_up()
        self.label_table = SEMANTIC_KITTI
        if model := self.parameters.get(NamingSettings).label_model:
            path = find_model(model, "data_cfg.yaml")
            self.label_table = LabelTable.from_config(read_mapping(path, ModelError), path)

    def process(self, header: Header, cloud: Cloud) -> Outputs:
        return self.cluster(Scan(header, self.resident(cloud), cloud.intensity_name), self.to_target(header))


main = EuclideanClustererNode.main
