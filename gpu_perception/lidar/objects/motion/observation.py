"""One frame, as both devices take it."""

import math

import numpy as np

from ....frames import Transform
from ....gpu.arrays import HostArray, to_host
from ....tracking.types import Moment
from ...clustering import Clusters
from . import constants as c
from . import rules
from .keyframes import Keyframes, Place


class Observation:
    def __init__(
        self,
        clusters: Clusters,
        boxes: HostArray,
        sightings: HostArray,
        moment: Moment,
        to_fixed: Transform,
        origin: Place,
        keyframes: Keyframes,
    ) -> None:
        """`boxes` are the tracked clusters'. `sightings` and the sensor's `origin` are in the fixed frame."""
        self.clusters, self.boxes, self.sightings, self.moment = clusters, boxes, sightings, moment
        self.to_fixed, self.origin, self.keyframes = to_fixed, origin, keyframes
        self.sizes = to_host(clusters.sizes)[: len(boxes)] if clusters.sweep else np.zeros(len(boxes), int)
        self.earlier = keyframes.before(moment.time, origin) if clusters.sweep else []

    @property
    def slowest_speed(self) -> float:
        """That can be told from standing still."""
        if not self.earlier:
            return rules.SLOWEST
        oldest = self.earlier[-1]
        robot_speed = math.dist(self.origin, oldest.origin) / (self.moment.time - oldest.time)
        return min(rules.SLOWEST + rules.SLOWEST_PER_ROBOT_SPEED * robot_speed, rules.SLOWEST_AT_MOST)

    @property
    def lacks_ground(self) -> bool:
        """Whether the scan has hardly anything but the objects, as when the ground was removed."""
        return bool(self.sizes.sum() >= c.GROUND_REMOVED_SHARE * len(self.clusters.labels))
