"""What the two nodes that cluster share."""

from typing import ClassVar

from ..clustering import EuclideanClusterer
from ..frames import Transform
from ..labels import LabelTable
from ..outputs import Outputs, objects
from ..outputs.objects import Objects, ObjectTopics, Scan
from ..outputs.settings import MarkerSettings, ObjectTrackSwitch
from ..settings import Settings
from ..tracking import ObjectTracker
from .lidar_node import LidarNode
from .settings import FrameSettings


class ClusteringNode(LidarNode):
    SETTINGS: ClassVar[tuple[type[Settings], ...]] = (FrameSettings, ObjectTrackSwitch, MarkerSettings)
    OUTPUTS = objects.TOPICS

    label_table: LabelTable

    def set_up(self) -> None:
        super().set_up()
        self._topics = ObjectTopics(str(self.details["device"]))
        self._oversized = self.details["oversized_clusters"] = 0
        if self.always_runs() and self.parameters.get(ObjectTrackSwitch).tracking_frame:
            self.transforms.listen()

    def always_runs(self) -> bool:
        return self.parameters.get(ObjectTrackSwitch).track

    def cluster(self, scan: Scan, to_target: Transform | None) -> Outputs:
        clusters = self.stage(EuclideanClusterer)(
            scan.cloud, scan.labels, to_target, heights=scan.heights, boxes_on_host=True
        )
        self._oversized += clusters.oversized
        self.details["oversized_clusters"] = self._oversized

        frames, tracks = self.parameters.get(FrameSettings), None
        header = scan.header.in_frame(frames.target_frame)
        if self.always_runs():
            fixed = self.parameters.get(ObjectTrackSwitch).tracking_frame
            to_fixed = self.transforms.look_up(fixed, header, frames.tf_timeout)
            tracks = self.stage(ObjectTracker)(clusters, header.seconds, to_fixed)
        max_markers = self.parameters.get(MarkerSettings).max_markers
        return self._topics.outputs(scan, Objects(header, clusters, tracks, self.label_table), max_markers)
