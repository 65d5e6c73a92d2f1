"""What goes into naming and what comes out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ....core.errors import FrameError
from ....core.settings import setting
from ....frames import Camera, Transform
from ....gpu.arrays import HostArray, as_array, to_host
from ....gpu.stage import StageSettings
from ...classes import Kind, Limits, kind_of
from ...clustering import Clusters
from . import constants as c

_LONGEST_NAME = 200


@dataclass(frozen=True)
class NamerSettings(StageSettings):
    camera_rectified: bool = setting(
        True, "The pictures are rectified; if false, the lens's distortion is allowed for.", live=True
    )
    whole_boxes: bool = setting(
        True, "Grow a named vehicle's box to a plausible size, where no free space was seen.", live=True
    )


class NamedBoxes:
    """One picture's detections: (k, 4) of x1, y1, x2, y2, with scores and class names."""

    def __init__(self, boxes: Any, scores: Any, names: Sequence[str]) -> None:
        boxes, scores = (to_host(as_array(*given)) for given in ((boxes, "boxes"), (scores, "scores")))
        if not (boxes.size == 4 * len(names) and scores.shape == (len(names),)):
            raise FrameError(
                f"{len(names)} names need as many boxes and scores, not {boxes.shape}, {scores.shape}"
            )
        rows = zip(scores.tolist(), names, boxes.reshape(-1, 4).tolist(), strict=True)
        sound = [row for row in rows if row[0] > 0 and row[1] and _is_box(*row[2])]
        sound = sorted(sound, key=lambda row: -row[0])[: c.MOST_DETECTIONS]
        self.scores = [min(score, 1) for score, _, _ in sound]
        self.names = [name[:_LONGEST_NAME] for _, name, _ in sound]
        self.kinds: list[Kind] = list(map(kind_of, self.names))
        table = [(*box, *kind.limits) for (_, _, box), kind in zip(sound, self.kinds, strict=True)]
        self.table = np.array(table, np.float32).reshape(-1, 4 + len(Limits._fields))
        """Each box, and the limits of its kind."""


def _is_box(left: float, top: float, right: float, bottom: float) -> bool:
    return -1e6 < left < right < 1e6 and -1e6 < top < bottom < 1e6


class CameraView(NamedTuple):
    """What one camera saw at about the time of a scan."""

    found: NamedBoxes
    camera: Camera
    transform: Any
    """4 × 4: from the clusters' frame at the scan's time to the camera's optical frame at the picture's."""
    lag: float = 0
    """The seconds by which the picture is older than the scan."""
    name: str = "the camera"
    """For warnings. Several views need different ones."""


Evidence = dict[int, dict[str, float]]
"""By cluster and then by name, from 0 to 1."""


@dataclass(frozen=True)
class Matches:
    clusters: Clusters
    """Those that were given, but with people and chairs parted. These are the ones to track."""
    evidence: Evidence
    visible: HostArray | None
    """The share of each cluster's points that a camera could see."""
    time: float
    to_fixed: Transform | None


class Names(NamedTuple):
    """A row for each cluster, on the host."""

    names: list[str]
    """Empty where no camera has named it."""
    scores: HostArray
    """float32 (m,): from 0 to 1, rising as votes gather."""
    boxes: HostArray
    """float32 (m, 7): those of the tracks or else the clusters, with vehicles made whole."""
