"""segment and cluster."""

import functools
from dataclasses import dataclass

from ...clustering import ClusterSettings, EuclideanClusterer
from ...errors import SettingError
from ...frames import Cloud, Transform
from ...io.transforms import RecordedTransforms
from ...labels import SEMANTIC_KITTI
from ...outputs import lidar, objects
from ...outputs.settings import MarkerSettings, ObjectTrackSwitch, TargetSettings
from ...parameters.nodes import PIPELINE, SEGMENTER
from ...segmentation import LidarSegmenter, SegmenterSettings
from ...settings import Settings, setting
from ...tracking import ObjectTracker, ObjectTrackSettings
from ...wire import Header
from ..sources import SCANS, Item
from .job import Job, Result


@dataclass(frozen=True)
class _SegmentSwitch(Settings):
    segment: bool = setting(True, "Label the points first; if not, a cloud's own label field counts, if any.")


class _LidarJob(Job):
    READS = SCANS

    def set_up(self) -> None:
        self._target = self.settings(TargetSettings).target_frame
        self._require_frame(self._target)

    def _require_frame(self, frame: str) -> None:
        if frame:
            self._transforms.require(frame)

    @functools.cached_property
    def _transforms(self) -> RecordedTransforms:
        return RecordedTransforms(self.bag("a target or tracking frame").bag)

    def _look_up(self, frame: str, header: Header) -> Transform | None:
        return self._transforms.look_up(frame, header) if frame else None

    def _resident(self, cloud: Cloud) -> Cloud:
        return self.timed("upload", cloud.to_device) if self.device == "cuda" else cloud


class SegmentJob(_LidarJob):
    """Label each point of lidar scans.

    With --model, a RangeNet++ network gives classes. Without, the ground is 49, returns from well
    under it are 999, and the rest is 99.
    """

    NAME, NODE, NAMESPACE = "segment", SEGMENTER, "/lidar_segmenter"
    SETTINGS = SegmenterSettings, TargetSettings
    TOPICS, FILES = lidar.TOPICS, ("points", "labels", "range_image")

    def set_up(self) -> None:
        super().set_up()
        self._segmenter = self.stage(LidarSegmenter)

    def process(self, item: Item, header: Header, cloud: Cloud) -> Result:
        cloud, to_target = self._resident(cloud), self._look_up(self._target, header)
        segmentation = self.timed("segment", self._segmenter, cloud, transform=to_target)
        outputs = lidar.segmentation_outputs(header, cloud, self._segmenter, segmentation)
        return Result(item, header, outputs, to_target=to_target)


class ClusterJob(_LidarJob):
    """Find the objects in lidar scans.

    The points are labelled as by segment, and all but the ground are clustered.
    """

    NAME, NODE, NAMESPACE = "cluster", PIPELINE, "/lidar"
    SETTINGS = (
        *(ClusterSettings, _SegmentSwitch, SegmenterSettings, TargetSettings),
        *(ObjectTrackSwitch, ObjectTrackSettings, MarkerSettings),
    )
    TOPICS, FILES = objects.TOPICS | lidar.TOPICS, ("points", "labels", "detections")

    def set_up(self) -> None:
        super().set_up()
        tracking, segments = self.settings(ObjectTrackSwitch), self.settings(_SegmentSwitch).segment
        if self.has_flag("tracking_frame") and not tracking.track:
            raise SettingError("--tracking-frame needs --track")
        if self.has_flag("model") and not segments:
            raise SettingError("--model and --no-segment contradict each other")
        self._fixed, self._parts_movers = (
            tracking.tracking_frame if tracking.track else "",
            tracking.part_movers,
        )
        self._style = self.settings(MarkerSettings)
        self._require_frame(self._fixed)
        self._segmenter = self.stage(LidarSegmenter) if segments else None
        self._clusterer = self.stage(EuclideanClusterer)
        self._tracker = self.stage(ObjectTracker) if tracking.track else None
        self._topics = objects.ObjectTopics(self.device)
        self.TOPICS = objects.TOPICS | (lidar.TOPICS if segments else {})
        if not self._style.footprints:
            del self.TOPICS["footprints"]

    def process(self, item: Item, header: Header, cloud: Cloud) -> Result:
        cloud, to_target = self._resident(cloud), self._look_up(self._target, header)
        scan, outputs, table = objects.Scan(header, cloud, cloud.intensity_name), {}, SEMANTIC_KITTI
        if segmenter := self._segmenter:
            segmentation = self.timed("segment", segmenter, cloud, transform=to_target)
            intensity = segmenter.settings.intensity_of(cloud)
            scan = objects.Scan(header, cloud, intensity, segmentation.labels, segmentation.heights)
            outputs = lidar.segmentation_outputs(header, cloud, segmenter, segmentation)
            table = segmenter.label_table

        header = header.in_frame(self._target)
        tracker, to_fixed = self._tracker, self._look_up(self._fixed, header)
        movers = tracker.movers(header.seconds, to_fixed) if tracker and self._parts_movers else ()
        options = {"heights": scan.heights, "boxes_on_host": True, "movers": movers}
        clusters = self.timed("cluster", self._clusterer, cloud, scan.labels, to_target, **options)
        tracks = self.timed("track", tracker, clusters, header.seconds, to_fixed) if tracker else None
        found = objects.Objects(header, clusters, tracks, table, self._style.footprints)
        outputs |= self._topics.outputs(scan, found, self._style.max_markers)
        return Result(item, header, outputs, found, to_target)
