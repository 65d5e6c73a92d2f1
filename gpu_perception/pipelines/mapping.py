"""From a labelled scan to what Nav2 reads."""

import dataclasses

from ..frames import Cloud
from ..lidar.mapping import MapSettings, ObstacleMapper
from ..lidar.segmentation import SegmenterSettings
from .inputs import POINTS
from .lidar import SegmentPipeline, as_labelled
from .matcher import Match
from .outputs import Outputs, obstacle_map
from .outputs.lidar import LabelledScan
from .pipeline import Command, Pipeline
from .settings import TargetSettings


class MapPipeline(Pipeline):
    """Map scans that are labelled already."""

    NODE = "obstacle_mapper"
    SETTINGS = MapSettings, TargetSettings
    INPUT, OUTPUTS = dataclasses.replace(POINTS, takes=(LabelledScan, Cloud)), obstacle_map.TOPICS

    def set_up(self) -> None:
        self._mapper = self.parts.add("map", ObstacleMapper)
        self.tf_frames = (self.parts.settings(TargetSettings).target_frame,)

    def process(self, match: Match) -> Outputs:
        scan = as_labelled(match.frame, self.parts)
        found = self._mapper(scan.cloud, scan.labels, match.transforms[0], heights=scan.heights)
        return obstacle_map.outputs(match.header.in_frame(self.tf_frames[0]), found)


class SegmentAndMapPipeline(Pipeline):
    """Make a laser scan, an occupancy grid and thinned points of each scan, for Nav2.

    The points are labelled as by segment first.
    """

    NODE, COMMAND = MapPipeline.NODE, Command("map", ("grid", "points"), also_of=(SegmentPipeline.NODE,))
    SETTINGS = (SegmenterSettings, *MapPipeline.SETTINGS)
    INPUT, OUTPUTS = POINTS, obstacle_map.TOPICS

    def set_up(self) -> None:
        self._segment, self._map = SegmentPipeline(self.parts), MapPipeline(self.parts)
        self.tf_frames = self._map.tf_frames

    def process(self, match: Match) -> Outputs:
        return self._map.process(match._replace(frame=self._segment.process(match)["points"].source))
