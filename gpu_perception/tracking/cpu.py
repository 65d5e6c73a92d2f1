"""Decides which box belongs to which track, best first: the counterpart of pairs.cuh.

A box's centre is a poor measure of motion: it jumps by metres when a car shows another side, or is half
hidden. So a change of size first explains what it can of the centre's shift, and only the rest is a surprise.
"""

import numpy as np
from scipy.spatial import cKDTree

from ..frames.cloud import squared_length
from ..gpu.arrays import HostArray
from . import model
from .table import PAIR, as_records


class CpuPairing:
    def pair(self, tracks: HostArray, boxes: HostArray) -> HostArray:
        old, new, distances = _nearest_tracks(tracks[:, :3].T, boxes[:, :3].T)
        reaches = (as_records(tracks)["gate"][old] + model.RESIZING) * as_records(boxes)["scale"][new]
        old, new = old[distances < reaches * reaches], new[distances < reaches * reaches]
        track, box = as_records(tracks.take(old, axis=0)), as_records(boxes.take(new, axis=0))

        surprise, rise, resized = _compare(track, box)
        distance, resized = np.abs(surprise) / box["scale"], resized / box["scale"]
        # A track that may be far off pays less for it, or a sliver's would take a new, fast car.
        cost = (
            model.BASE_COST
            + distance / np.sqrt(track["gate"])
            + model.RESIZE_COST * resized
            + np.abs(rise) / box["scale"]
        )
        cost = (cost + model.CLASS_COST * (track["label"] != box["label"])) * track["cost"]
        # As on the GPU: in float32, and ties go to the lowest track and box.
        order = np.lexsort([new, old, cost.astype(np.float32)])
        chosen = _take_best_first(order[(distance < track["gate"])[order]], old, new)

        pairs = np.zeros(len(boxes), PAIR)
        pairs["track"] = -1
        for name, values in zip(PAIR.names or (), (old, surprise, resized), strict=True):
            pairs[name][new[chosen]] = values[chosen]
        return pairs


def _nearest_tracks(tracks: HostArray, boxes: HostArray) -> tuple[HostArray, HostArray, HostArray]:
    """Each box's candidates, with their squared distances. Those that tie for the last place all lose it."""
    usable = np.flatnonzero(np.isfinite(tracks).all(axis=0))
    _, nearest = cKDTree(tracks.T[usable]).query(np.nan_to_num(boxes.T), model.CANDIDATES + 1)
    nowhere = np.full((3, 1), np.inf)  # for the neighbours that are missing
    distances = squared_length(np.hstack([tracks[:, usable], nowhere])[:, nearest] - boxes[:, :, None])
    new, place = np.nonzero(distances < distances.max(axis=1, keepdims=True))
    return usable[nearest[new, place]], new, distances[new, place]


def _compare(track: HostArray, box: HostArray) -> tuple[HostArray, HostArray, HostArray]:
    """The level and the upright shift that a change of size does not explain, and that change."""
    shift, turn = (box["place"] - track["place"]) * box["axis"].conj(), track["axis"] * box["axis"].conj()
    alike, crossed = np.abs(turn.real), np.abs(turn.imag)
    growth = [
        box["length"] - (track["length"] * alike + track["width"] * crossed),
        box["width"] - (track["width"] * alike + track["length"] * crossed),
        box["height"] - track["height"],
    ]
    slack, shifts = np.abs(growth) / 2, np.array([shift.real, shift.imag, box["z"] - track["z"]])
    along, across, rise = shifts - shifts.clip(-slack, slack)
    return (along + 1j * across) * box["axis"], rise, slack.sum(axis=0)


def _take_best_first(order: HostArray, old: HostArray, new: HostArray) -> list[int]:
    taken_tracks, taken_boxes, chosen = set(), set(), []
    for pair, track, box in zip(order.tolist(), old[order].tolist(), new[order].tolist(), strict=True):
        if track not in taken_tracks and box not in taken_boxes:
            taken_tracks.add(track)
            taken_boxes.add(box)
            chosen.append(pair)
    return chosen
