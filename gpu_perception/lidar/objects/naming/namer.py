"""The naming stage."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ....core.errors import FrameError
from ....frames import Column, Transform, as_transform
from ....frames.labels import STRUCTURE
from ....gpu.arrays import HostArray, as_array, to_host
from ....gpu.stage import Stage, exclusive
from ....tracking import Tracks
from ....tracking.model import RESIZING, SLOWEST_FRAME
from ...classes import LORRY, kind_of
from ...clustering import Clusters
from ..shape import Spans
from . import constants as c
from . import parting
from .calibration import CalibrationCheck
from .scene import Picture, Scene
from .types import CameraView, Evidence, Matches, NamerSettings, Names
from .votes import Votes

if TYPE_CHECKING:
    from . import cpu, cuda


class ObjectNamer(Stage[NamerSettings]):
    """Call `match`, track its clusters if you wish, and then call the stage.

    1. The clusters' points are projected into each picture. Those behind another cluster are left out.
    2. A detection goes to the cluster that suits it best: their outlines overlap, most of the cluster's
       points are in the box, and at that depth both have a size that such a thing can have (classes.py).
    3. A cluster that holds several people or chairs, or one and something larger, is parted (parting.py).
    4. Each match is a vote for its track's name (votes.py), and a named vehicle gets a whole box.
    """

    settings_type = NamerSettings

    def _set_up(self) -> None:
        if self.device == "cuda":
            from .cuda import CudaNaming

            self._backend: cuda.CudaNaming | cpu.CpuNaming = CudaNaming()
        else:
            from .cpu import CpuNaming

            self._backend = CpuNaming()
        self._votes, self._checks = Votes(), defaultdict[str, CalibrationCheck](CalibrationCheck)
        self._last: tuple[Matches, Tracks] | None = None

    @exclusive
    def match(
        self,
        clusters: Clusters,
        views: Sequence[CameraView],
        time: float = 0,
        transform: Any = None,
        *,
        heights: Any = None,
    ) -> Matches:
        """`time` and `transform` are those for the tracker, and `heights` the segmentation's."""
        if not clusters.sweep:
            raise FrameError("naming needs the points, which only the clusterer's own result has")
        self._check_place(clusters.sweep.xyz)
        to_fixed, column = as_transform(transform), _as_column(heights, len(clusters.labels))
        pictures = [Picture.of(view, clusters.sweep, self.settings.camera_rectified) for view in views]
        if not (pictures and len(clusters)):
            return Matches(clusters, {}, None, time, to_fixed)

        for may_part in True, False:
            scene = self._scene(clusters, pictures, column, time, to_fixed)
            table, visible = self._backend.match(scene)
            evidence = _evidence(pictures, matches := table.tolist())
            crowds = may_part and parting.find_crowds(scene, matches, evidence)
            if not crowds or (parted := parting.part(clusters, scene, crowds)) is clusters:
                break
            clusters = parted
        self._check_calibrations(views, pictures, table["weight"].tolist())
        return Matches(clusters, evidence, visible, time, to_fixed)

    @exclusive
    def __call__(self, matches: Matches, tracks: Tracks | None = None) -> Names:
        """Without `tracks`, only this frame's pictures count."""
        clusters = matches.clusters
        boxes = to_host(tracks.boxes if tracks else clusters.boxes).copy()
        ids = to_host(tracks.ids).tolist() if tracks else [-1] * len(clusters)
        if len(ids) != len(clusters):
            raise FrameError("the tracks must be those of the matches' own clusters")
        self._last = (matches, tracks) if tracks else None

        names, scores, vehicles = [""] * len(ids), np.zeros(len(ids), np.float32), []
        for row, (name, score) in self._votes.count(
            ids, matches.evidence, matches.visible, matches.time
        ).items():
            kind = kind_of(name)
            if boxes.item(row, 3) < kind.limits.longest * c.OVERSIZE:  # or it has merged with something
                names[row], scores[row] = name, score
                if kind.whole:
                    vehicles.append(row)
        if vehicles and self.settings.whole_boxes:
            _make_whole(boxes, np.array(vehicles), names, clusters, tracks)
        return Names(names, scores, boxes)

    def _scene(
        self,
        clusters: Clusters,
        pictures: list[Picture],
        heights: Column | None,
        time: float,
        to_fixed: Transform | None,
    ) -> Scene:
        assert clusters.sweep
        sizes, boxes = to_host(clusters.sizes)[: c.MOST_CLUSTERS], to_host(clusters.boxes)[: c.MOST_CLUSTERS]
        # A piece of a hedge has a car's size, but is a part of something far larger.
        boxes, velocities = boxes.copy(), np.zeros((len(sizes), 2), np.float32)
        boxes[to_host(clusters.classes)[: c.MOST_CLUSTERS] == STRUCTURE, 3] = 2 * LORRY.limits.longest
        if self._last and any(picture.lag for picture in pictures):
            _guess_velocities(velocities, boxes, time, to_fixed, *self._last)
        return Scene(pictures, clusters.sweep.xyz, clusters.labels, heights, sizes, boxes, velocities)

    def _check_calibrations(
        self, views: Sequence[CameraView], pictures: list[Picture], weights: list[float]
    ) -> None:
        for view, picture in zip(views, pictures, strict=True):
            check, count = self._checks[view.name], len(view.found.scores)
            check.note(picture, weights[:count])
            del weights[:count]
            self.warnings.set(view.name, check.problem(view.name))


def _make_whole(
    boxes: HostArray, rows: HostArray, names: list[str], clusters: Clusters, tracks: Tracks | None
) -> None:
    assert clusters.sweep
    x, y, _, *sizes, _, yaws = boxes[rows].T.astype(float)
    sensor, wanted = (
        clusters.sweep.viewpoint,
        np.array([kind_of(names[row]).whole for row in rows.tolist()]).T,
    )
    places, axes = x - sensor[0] + 1j * (y - sensor[1]), np.exp(1j * yaws)
    # Behind a front or a back, the rest lies along its motion, or else along the line of sight.
    onwards = (
        np.where(to_host(tracks.moving)[rows], np.exp(1j * to_host(tracks.heading)[rows]), places)
        if tracks
        else places
    )
    turns = onwards * axes.conj()
    is_an_end = (sizes[0] < c.OVERSIZE * wanted[1]) & (np.abs(turns.imag) > np.abs(turns.real))
    seen = Spans.of(places, axes, np.array(sizes), np.where(is_an_end, 1j * axes, axes))
    seen.resized(np.maximum(seen.sizes, wanted), places, clusters.sweep.shadows).write_to(boxes, rows, sensor)


def _guess_velocities(
    velocities: HostArray,
    boxes: HostArray,
    time: float,
    to_fixed: Transform | None,
    last: Matches,
    tracks: Tracks,
) -> None:
    """Clusters are not tracked yet, so each gets that of the last scan's mover that is due nearest to it."""
    rows, elapsed = to_host(tracks.moving).nonzero()[0], time - last.time
    if not (len(rows) and 0 <= elapsed < SLOWEST_FRAME):
        return
    own = to_host(tracks.velocities).take(rows, axis=0)
    places = to_host(last.clusters.boxes).take(rows, axis=0)[:, :3] + elapsed * own
    if (before := last.to_fixed) and to_fixed:
        places, own = to_fixed.undo(before.apply(places)), own @ (before.rotation.T @ to_fixed.rotation)
    distances = np.hypot(places[:, :1] - boxes[:, 0], places[:, 1:2] - boxes[:, 1])
    is_near = distances.min(axis=1) < RESIZING
    velocities[distances.argmin(axis=1)[is_near]] = own[is_near, :2]


def _as_column(heights: Any, count: int) -> Column | None:
    if heights is None or isinstance(heights, Column):
        return heights
    values = as_array(heights, "heights")
    if values.shape != (count,) or values.dtype.kind != "f":
        raise FrameError(f"heights must be ({count},) floats, one a point, not {values.dtype} {values.shape}")
    return Column.of(values)


def _evidence(pictures: list[Picture], matches: list[tuple[int, float, int, float]]) -> Evidence:
    evidence: Evidence = {}
    rows = iter(matches)
    for found in (picture.found for picture in pictures):
        for name, score, kind, (cluster, weight, _, _) in zip(
            found.names, found.scores, found.kinds, rows, strict=False
        ):
            if cluster >= 0:
                own = evidence.setdefault(cluster, {})
                own[name] = max(own.get(name, 0), score * kind.trust * weight)
    return evidence
