"""The tracker for clusters."""

import functools
from typing import TYPE_CHECKING, Any

import numpy as np

from ...frames import Transform, as_transform
from ...gpu.arrays import HostArray, to_host
from ...gpu.stage import exclusive
from ...tracking import model
from ...tracking.tracker import Tracker, padded, placed
from ...tracking.types import Tracks
from ..clustering import Clusters
from ..clustering.types import Box
from . import track
from .expectation import expected_boxes, find_intruders
from .measure import Keyframes
from .scan import Findings, Scan
from .types import ObjectTrackSettings
from .viewpoint import Viewpoint

if TYPE_CHECKING:
    from .cpu import CpuTracking

_UNMOVED = Transform.identity()


class ObjectTracker(Tracker[ObjectTrackSettings]):
    """Gives each cluster its track. Boxes tell which object is which, and points how it moves.

    1. Each box is paired with a track's predicted one (tracking/).
    2. Its points are compared with earlier scans (measure/).
    3. That corrects the velocity, and adds to the belief that it moves or takes from it (motion.py).
    4. A vehicle or a mover gets its whole box and its name (bodies.py).
    """

    settings_type = ObjectTrackSettings
    FIELDS = track.FIELDS

    def _set_up(self) -> None:
        super()._set_up()
        self._keyframes, self._on_gpu = Keyframes(), None
        self._findings: tuple[Findings, Viewpoint] | None = None
        if self.device == "cuda":
            from .cuda import CudaTracking

            self._on_gpu = CudaTracking(self._table, self._keyframes)

    @functools.cached_property
    def _on_cpu(self) -> "CpuTracking":
        from .cpu import CpuTracking

        return CpuTracking(self._table, self._keyframes)

    def _forget(self) -> None:
        super()._forget()
        self._keyframes.earlier, self._keyframes.seed, self._findings = [], 0, None

    @exclusive
    def __call__(self, clusters: Clusters, time: float, transform: Any = None) -> Tracks:
        """`time` is in seconds. `transform`, 4 × 4, leads from the boxes' frame to a fixed one, such as odom.

        With it, velocities are over ground; they are along the axes of the boxes' frame either way.
        """
        settings, view = self.settings, Viewpoint(as_transform(transform) or _UNMOVED, clusters.sweep)
        boxes, classes, most = to_host(clusters.boxes), to_host(clusters.classes), settings.max_tracks
        scan = Scan(clusters, boxes[:most], classes[:most], view, self._advance_to(time), settings)
        tracking = self._on_gpu if self._on_gpu and clusters.sweep else self._on_cpu
        with self.id_counter.lock:
            tracks, findings = tracking.track(scan, self.id_counter)
        self._findings = findings and (findings, view)
        return placed(
            _with_the_rest(tracks, boxes, classes) if len(boxes) > most else tracks, like=clusters.boxes
        )

    @exclusive
    def movers(self, time: float, transform: Any = None) -> list[Box]:
        """The boxes in which movers are expected at `time`, for the clusterer's `movers`."""
        if not 0 <= time - self._time < model.SLOWEST_FRAME:
            return []
        tracks = self._table.tracks
        intruders = find_intruders(tracks, *self._findings) if self._findings else []
        return expected_boxes(tracks, intruders, time, Viewpoint(as_transform(transform) or _UNMOVED))


def _with_the_rest(tracks: Tracks, boxes: HostArray, classes: HostArray) -> Tracks:
    """What is beyond `max_tracks` looks like a first sighting without an id."""
    count, rest = len(boxes), slice(len(tracks.ids), None)
    blanks = {"ids": -1, "velocities": 0, "moving": False, "age": 0, "velocity_stddev": model.FIRST_SPEED}
    own = {
        "heading": boxes[rest, 6].astype(np.float32),
        "boxes": boxes[rest].astype(np.float32),
        "classes": classes[rest],
    }
    return Tracks(
        **{name: padded(getattr(tracks, name), count, blank) for name, blank in blanks.items()},
        **{name: np.concatenate([getattr(tracks, name), column]) for name, column in own.items()},
    )
