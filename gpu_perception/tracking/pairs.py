"""Decides on the CPU which box belongs to which track, and how far it has moved."""

import numpy as np
from scipy.spatial import cKDTree

from ..frames.cloud import squared_length
from ..gpu.arrays import HostArray
from . import model
from .state import CLASS, COS, HITS, MISSES, POSITION, PP, SIN, SIZE, VELOCITY


class Pairs:
    """The pairs of a track (`old`) and a box (`new`) that are near enough to be one object."""

    def __init__(
        self, states: HostArray, seen: HostArray, scales: HostArray, viewpoint: tuple[float, float] | None
    ) -> None:
        gates = np.minimum(model.GATE + 3 * np.sqrt(states[PP]), model.WIDEST_GATE)
        self._counts = states.shape[1], seen.shape[1]
        old, new, distances = _nearest_tracks(states[POSITION], seen[POSITION])
        near = np.flatnonzero(distances < ((gates[old] + model.HALF_A_CAR) * scales[new]) ** 2)
        self.old, self.new = old[near], new[near]

        self._tracks, self._boxes = states.take(self.old, axis=1), seen.take(self.new, axis=1)
        self._scales = scales[self.new]
        self.motion, resized, extra_noise = _motion(self._tracks, self._boxes, viewpoint)
        self._resized, self.extra_noise = resized / self._scales, extra_noise / self._scales
        self._distance = np.sqrt(self.motion[0] ** 2 + self.motion[1] ** 2) / self._scales
        self._possible = np.flatnonzero(self._distance < gates[self.old])

    def assign(self) -> HostArray:
        """The numbers of pairs that share no track and no box, taken best first."""
        tracks = self._tracks
        cost = model.BASE_COST + self._distance + model.RESIZE_COST * self._resized
        cost += model.RISE_COST * np.abs(self.motion[2]) / self._scales
        cost += model.CLASS_COST * (tracks[CLASS] != self._boxes[CLASS])
        cost *= (model.TRUST + tracks[MISSES]) / (model.TRUST + np.minimum(tracks[HITS], model.TRUST))
        # As on the GPU: in float32, and ties go to the lowest track and box.
        keys = self.new, self.old, cost.astype(np.float32)
        order = self._possible[np.lexsort([key[self._possible] for key in keys])]
        track_free, box_free, chosen = [True] * self._counts[0], [True] * self._counts[1], []
        for pair, track, box in zip(
            order.tolist(), self.old[order].tolist(), self.new[order].tolist(), strict=True
        ):
            if track_free[track] and box_free[box]:
                track_free[track] = box_free[box] = False
                chosen.append(pair)
        return np.array(chosen, np.intp)

    def merges(self, chosen: HostArray) -> tuple[HostArray, HostArray]:
        """The tracks that vanished into the grown box of one that moves otherwise, and its pairs."""
        tracks = self._tracks
        unmatched, pair_of_box = np.ones(self._counts[0], bool), np.full(self._counts[1], -1)
        unmatched[self.old[chosen]], pair_of_box[self.new[chosen]] = False, chosen
        established = (tracks[HITS] >= model.ESTABLISHED) & (tracks[MISSES] < model.LONGEST_MERGE)
        hosts = pair_of_box[self.new]
        inside = np.flatnonzero(
            established & unmatched[self.old] & (self._distance < model.MERGE_DISTANCE) & (hosts >= 0)
        )
        hosts = hosts[inside]
        relative_speed = (
            np.abs(tracks[VELOCITY, inside] - tracks[VELOCITY, hosts]).sum(axis=0) / self._scales[inside]
        )
        merged = (
            (relative_speed > model.MERGE_SPEED)
            & established[hosts]
            & (self._resized[hosts] > model.MERGE_GROWTH)
        )
        return self.old[inside[merged]], hosts[merged]


def _nearest_tracks(tracks: HostArray, boxes: HostArray) -> tuple[HostArray, HostArray, HostArray]:
    """Each box's candidates, with their squared distances. Those that tie for the last place all lose it."""
    usable = np.flatnonzero(np.isfinite(tracks).all(axis=0))
    _, nearest = cKDTree(tracks.T[usable]).query(np.nan_to_num(boxes.T), model.CANDIDATES + 1)
    nowhere = np.full((3, 1), np.inf)  # for the neighbours that are missing
    distances = squared_length(np.hstack([tracks[:, usable], nowhere])[:, nearest] - boxes[:, :, None])
    new, place = np.nonzero(distances < distances.max(axis=1, keepdims=True))
    return usable[nearest[new, place]], new, distances[new, place]


def _motion(
    tracks: HostArray, boxes: HostArray, viewpoint: tuple[float, float] | None
) -> tuple[HostArray, ...]:
    """The motion beyond the prediction, the summed changes of size, and the noise that they add."""
    cos, sin, sizes = boxes[COS], boxes[SIN], boxes[SIZE]
    shift = _turn(boxes[POSITION] - tracks[POSITION], cos, -sin)  # along the box's own axes
    alike = np.abs(tracks[COS] * cos + tracks[SIN] * sin)
    crossed = np.abs(tracks[SIN] * cos - tracks[COS] * sin)
    before = tracks[SIZE].copy()
    before[:2] = before[:2] * alike + before[1::-1] * crossed
    growth = (sizes - before) / 2
    extra_noise = slack = np.maximum(np.abs(growth) - model.JITTER, 0)
    motion = shift - np.minimum(np.maximum(shift, -slack), slack)
    if viewpoint is not None:
        towards = _turn(np.array(viewpoint)[:, None] - boxes[:2], cos, -sin)
        of_near_side = shift[:2] + np.sign(towards) * growth[:2]
        expected = np.abs(of_near_side) < model.SURFACE_GATE + 2 * np.sqrt(tracks[PP])
        faces_sensor = np.abs(towards) - sizes[:2] / 2 > model.EDGE_ON * np.abs(towards[::-1])
        surface = faces_sensor & (sizes[1::-1] > model.BROAD) & expected
        motion[:2], extra_noise = np.where(surface, of_near_side, motion[:2]), slack.copy()
        extra_noise[:2] *= ~surface
    return _turn(motion, cos, sin), slack.sum(axis=0), extra_noise.sum(axis=0)


def _turn(vectors: HostArray, cos: HostArray, sin: HostArray) -> HostArray:
    """About z, in place."""
    x, y = vectors[:2]
    vectors[0], vectors[1] = x * cos - y * sin, x * sin + y * cos
    return vectors
