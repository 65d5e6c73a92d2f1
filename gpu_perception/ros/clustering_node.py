"""What the two nodes that cluster share."""

from ..clustering import EuclideanClusterer
from ..frames import Transform
from ..labels import LabelTable
from ..outputs import Outputs, objects
from ..outputs.objects import Objects, ObjectTopics, Scan
from ..outputs.settings import MarkerSettings, ObjectTrackSwitch
from ..parameters.settings import FrameSettings
from ..tracking import ObjectTracker
from .lidar_node import LidarNode


class ClusteringNode(LidarNode):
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
        frames, tracking = self.parameters.get(FrameSettings), self.parameters.get(ObjectTrackSwitch)
        header, tracker = scan.header.in_frame(frames.target_frame), self.stage(ObjectTracker)
        fixed = tracking.tracking_frame if tracking.track else ""
        to_fixed = self.transforms.look_up(fixed, header, frames.tf_timeout)
        movers = tracker.movers(header.seconds, to_fixed) if tracking.part_movers else ()
        clusters = self.stage(EuclideanClusterer)(
            scan.cloud, scan.labels, to_target, heights=scan.heights, boxes_on_host=True, movers=movers
        )
        self._oversized += clusters.oversized
        self.details["oversized_clusters"] = self._oversized

        tracks = tracker(clusters, header.seconds, to_fixed) if tracking.track else None
        style = self.parameters.get(MarkerSettings)
        found = Objects(header, clusters, tracks, self.label_table, style.footprints)
        return self._topics.outputs(scan, found, style.max_markers)
