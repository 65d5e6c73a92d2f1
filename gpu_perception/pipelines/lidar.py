"""From a scan to its labels, and on to objects and tracks."""

import dataclasses
import math
from typing import Any

from ..core.errors import ModelError
from ..core.settings import Values
from ..core.yaml_file import read_mapping
from ..frames import Cloud
from ..frames.labels import SEMANTIC_KITTI, LabelTable
from ..inference import find_model
from ..lidar.clustering import Clusters, ClusterSettings, EuclideanClusterer
from ..lidar.clustering.own_body import OwnBody
from ..lidar.clustering.scene_fit import SceneFit
from ..lidar.objects import ObjectTracker, ObjectTrackSettings
from ..lidar.objects.naming import NamerSettings, ObjectNamer
from ..lidar.segmentation import LidarSegmenter, SegmenterSettings
from .inputs import POINTS
from .localiser import Localiser, Placement
from .matcher import Match
from .outputs import Outputs, lidar, objects
from .outputs.lidar import LabelledScan, segmentation_outputs
from .outputs.objects import Objects, ObjectTopics
from .parts import Parts
from .pipeline import Command, Pipeline
from .settings import (
    LabelSettings,
    MarkerSettings,
    ObjectTrackSwitch,
    OdometryTopicSettings,
    SceneSettings,
    TargetSettings,
    ViewSettings,
)
from .views import Views


class SegmentPipeline(Pipeline):
    """Label each point of lidar scans.

    With --model, a RangeNet++ network gives classes. Without, the ground is 49, returns from well
    under it are 999, and the rest is 99.
    """

    NODE, COMMAND = "lidar_segmenter", Command("segment", files=("points", "labels", "range_image"))
    SETTINGS = SegmenterSettings, TargetSettings
    INPUT, OUTPUTS = POINTS, lidar.TOPICS

    def set_up(self) -> None:
        assume_floor(self.parts)
        self._segmenter = self.parts.add("segment", LidarSegmenter)
        self.tf_frames = (self.parts.settings(TargetSettings).target_frame,)

    def process(self, match: Match) -> Outputs:
        cloud = self.parts.resident(match.frame)
        segmentation = self._segmenter(cloud, transform=match.transforms[0])
        return segmentation_outputs(match.header, cloud, self._segmenter, segmentation)


class ClusterPipeline(Pipeline):
    """Find the objects in lidar scans.

    The points are labelled as by segment, and all but the ground are clustered.
    With --detector, the pictures of a bag name the objects.
    """

    NODE = "euclidean_clusterer"
    COMMAND = Command(
        "cluster", files=("points", "labels", "detections", "csv"), topic_prefix="lidar", on_request=("csv",)
    )
    SETTINGS = (
        ClusterSettings,
        SceneSettings,
        ObjectTrackSettings,
        TargetSettings,
        ObjectTrackSwitch,
        OdometryTopicSettings,
        MarkerSettings,
        ViewSettings,
        NamerSettings,
        LabelSettings,
    )
    INPUT, OUTPUTS = dataclasses.replace(POINTS, takes=(LabelledScan, Cloud)), objects.TOPICS

    def set_up(self) -> None:
        parts, tracking = self.parts, self.parts.settings(ObjectTrackSwitch)
        self._clusterer = parts.add("cluster", EuclideanClusterer)
        self._tracker = parts.add("track", ObjectTracker) if tracking.track else None
        self._fit = SceneFit() if parts.settings(SceneSettings).fit_to_scene else None
        self._body, self._place = OwnBody(parts.device), list[float]()
        self._views = Views(parts)
        self.cameras, self.reads_tf = self._views.cameras, bool(self._views.cameras)
        self._namer = parts.add("name", ObjectNamer) if self.cameras else None
        self._topics = ObjectTopics(parts.device)
        self._label_table = _read_label_table(parts.settings(LabelSettings).label_model)
        self._localiser = Localiser(parts, tracking.tracking_frame, is_needed=tracking.track)
        self.linked = {"odometry": self._localiser.input}
        self.tf_frames = parts.settings(TargetSettings).target_frame, self._localiser.tf_frame
        self.always_runs = tracking.track
        self.unused_outputs = () if parts.settings(MarkerSettings).footprints else ("footprints",)
        self._oversized = parts.details["oversized_clusters"] = 0

    def process(self, match: Match) -> Outputs:
        scan, to_target = as_labelled(match.frame, self.parts), match.transforms[0]
        header = match.header.in_frame(self.tf_frames[0])
        tracker, namer = self._tracker, self._namer
        placement = self._localiser.place(match, header)
        to_fixed = placement.to_fixed
        if tracker and not placement.is_continuous:
            tracker.reset()

        if self._fit:
            self._apply(self._fit.settings(scan.cloud, scan.height_column, header.seconds))
        parts_movers = self.parts.settings(ObjectTrackSwitch).part_movers
        movers = tracker.movers(header.seconds, to_fixed) if tracker and parts_movers else ()
        clusters = self._clusterer(
            scan.cloud, scan.labels, to_target, heights=scan.heights, boxes_on_host=True, movers=movers
        )
        if self.parts.settings(SceneSettings).drop_own_body:
            clusters = self._without_own_body(clusters, placement)
        if namer:
            views = self._views.of(match, header, placement)
            matches = namer.match(clusters, views, header.seconds, to_fixed, heights=scan.height_column)
            clusters = matches.clusters
        tracks = tracker(clusters, header.seconds, to_fixed) if tracker else None
        names = namer(matches, tracks) if namer else None

        self._oversized = self.parts.details["oversized_clusters"] = self._oversized + clusters.oversized
        style = self.parts.settings(MarkerSettings)
        found = Objects(header, clusters, tracks, self._label_table, style.footprints, names)
        return self._topics.outputs(match.header, scan, found, style.max_markers)

    def _apply(self, fitted: dict[str, Any]) -> None:
        """What the user has given stands."""
        measured = Values(
            {name: value for name, value in fitted.items() if name not in self.parts.values.raw}
        )
        for stage in filter(None, [self._clusterer, self._tracker]):
            given = measured.given(stage.settings_type)
            if any(getattr(stage.settings, name) != value for name, value in given.items()):
                stage.update(**given)
        self.parts.details |= measured.raw

    def _without_own_body(self, clusters: Clusters, placement: Placement) -> Clusters:
        if not placement.to_fixed:
            return clusters
        last, self._place = self._place, placement.to_fixed.translation.tolist()
        step = math.dist(last, self._place) if last and placement.is_continuous else 0
        clusters = self._body.leave_out(clusters, step)
        if "own body" not in self.parts.warnings and (box := self._body.ego_box):
            self.parts.warnings.set(
                "own body",
                "the sensor sees the robot itself, or something that is caught on it. That is no object, but "
                f"stays an obstacle in the map until ego_box holds it, as {','.join(map(str, box))} would",
            )
        return clusters


def assume_floor(parts: Parts) -> None:
    """By REP 120, base_footprint lies on the floor."""
    frame = parts.settings(TargetSettings).target_frame
    if frame.endswith("base_footprint") and "floor_height" not in parts.values.raw:
        parts.update({"floor_height": 0.0})


def as_labelled(frame: LabelledScan | Cloud, parts: Parts) -> LabelledScan:
    if isinstance(frame, LabelledScan):
        return frame
    return LabelledScan(parts.resident(frame), frame.intensity_name)


def _read_label_table(model: str) -> LabelTable:
    if not model:
        return SEMANTIC_KITTI
    path = find_model(model, "data_cfg.yaml")
    return LabelTable.from_config(read_mapping(path, ModelError), path)
