"""From a labelled scan to what Nav2 reads."""

import dataclasses

from ..frames import Cloud
from ..lidar.mapping import MapSettings, ObstacleMapper
from .inputs import POINTS
from .lidar import as_labelled
from .matcher import Match
from .outputs import Outputs, obstacle_map
from .outputs.lidar import LabelledScan
from .pipeline import Command, Pipeline
from .settings import TargetSettings


class MapPipeline(Pipeline):
    """Make a laser scan, an occupancy grid and thinned points of each scan, for Nav2.

    The points are labelled as by segment first.
    """

    NODE, COMMAND = "obstacle_mapper", Command("map", files=("grid", "points"))
    SETTINGS = MapSettings, TargetSettings
    INPUT, OUTPUTS = dataclasses.replace(POINTS, takes=(LabelledScan, Cloud)), obstacle_map.TOPICS

    def set_up(self) -> None:
        self._mapper = self.parts.add("map", ObstacleMapper)
        self.tf_frames = (self.parts.settings(TargetSettings).target_frame,)

    def process(self, match: Match) -> Outputs:
        scan = as_labelled(match.frame, self.parts)
        found = self._mapper(scan.cloud, scan.labels, match.transforms[0], heights=scan.heights)
        return obstacle_map.outputs(match.header.in_frame(self.tf_frames[0]), found)
