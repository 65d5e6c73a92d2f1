"""From a labelled scan to what Nav2 reads."""

import dataclasses

from ..core.log import logger
from ..frames import Cloud
from ..lidar.mapping import MapSettings, ObstacleMapper
from .inputs import POINTS, coverage_input
from .lidar import as_labelled, assume_floor
from .localiser import Localiser
from .matcher import Match
from .outputs import Outputs, obstacle_map
from .outputs.coverage import has_failure
from .outputs.lidar import LabelledScan
from .pipeline import Command, Pipeline
from .settings import CoverageTopicSettings, FixedFrameSettings, OdometryTopicSettings, TargetSettings


class MapPipeline(Pipeline):
    """Make a laser scan, an occupancy grid and thinned points of each scan, for Nav2.

    The points are labelled as by segment first. What has gone out of sight is remembered.
    """

    NODE, COMMAND = "obstacle_mapper", Command("map", files=("grid", "points"))
    SETTINGS = MapSettings, TargetSettings, FixedFrameSettings, OdometryTopicSettings, CoverageTopicSettings
    INPUT, OUTPUTS = dataclasses.replace(POINTS, takes=(LabelledScan, Cloud)), obstacle_map.TOPICS
    CLEARS = True

    def set_up(self) -> None:
        parts = self.parts
        assume_floor(parts)
        self._mapper = parts.add("map", ObstacleMapper)
        self._localiser = Localiser(parts, parts.settings(FixedFrameSettings).fixed_frame)
        topic = parts.settings(CoverageTopicSettings).coverage_topic
        self._coverage = coverage_input(topic) if topic else None
        self.linked = {"odometry": self._localiser.input, "coverage": self._coverage}
        self.tf_frames = parts.settings(TargetSettings).target_frame, self._localiser.tf_frame
        self.always_runs = bool(self._localiser.input or self._localiser.tf_frame)
        if not self._mapper.settings.min_drop:
            logger.warning("min_drop is 0, which turns drops off: stairs count as free; the default is 0.1")

    def clear(self) -> None:
        self._mapper.reset()

    def process(self, match: Match) -> Outputs:
        scan, mount = as_labelled(match.frame, self.parts), match.transforms[0]
        header = match.header.in_frame(self.tf_frames[0])
        placement = self._localiser.place(match, header)
        if not placement.is_continuous:
            self._mapper.reset()
        pose = mount.then(placement.to_fixed) if mount and placement.to_fixed else placement.to_fixed
        open_rays, problem = self._read_coverage(match)

        # The sensors that work keep the memory up to date during a pause.
        found = self._mapper(
            scan.cloud,
            scan.labels,
            pose,
            heights=scan.heights,
            time=header.seconds,
            mount=mount,
            open_rays=open_rays,
        )
        problem = problem or (None if found.rays else "the cloud has no valid points")
        self.parts.errors.set("pause", problem and f"the map pauses, since {problem}")
        return {} if problem else obstacle_map.outputs(header, found)

    def _read_coverage(self, match: Match) -> tuple[Cloud | None, str | None]:
        """The open rays, or else why there must be no map."""
        if not self._coverage:
            return None, None
        history = match.matcher.history(self._coverage, until=match.header, timeout=match.timeout)
        for header, cloud in reversed(history):
            if header.nanoseconds == match.header.nanoseconds:
                return (None, "a range sensor is missing or failing") if has_failure(cloud) else (cloud, None)
        return None, f"nothing has come on {self._coverage.name} for this cloud"
