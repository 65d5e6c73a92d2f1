"""What the tracker's two implementations take, and what they find beside the tracks."""

from typing import NamedTuple

from ...gpu.arrays import HostArray
from ...tracking.types import Moment
from ..clustering import Clusters
from .types import ObjectTrackSettings
from .viewpoint import Viewpoint

FARTHEST_BOX = 1e9  # metres


class Scan(NamedTuple):
    clusters: Clusters
    boxes: HostArray
    """Of those that are tracked, as the next."""
    classes: HostArray
    view: Viewpoint
    moment: Moment
    settings: ObjectTrackSettings


class Findings(NamedTuple):
    """Of each tracked cluster, for `find_intruders`."""

    intruders: HostArray
    """As in `Measurements`."""
    axes: HostArray
    parted: HostArray
