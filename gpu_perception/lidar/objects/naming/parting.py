"""Parts people and chairs that share a cluster with each other, or with something larger such as a table.

It is rare enough to be done on the host, for both devices. Lengths are metres.
"""

import dataclasses
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from ....frames.labels import NOT_GROUND, STRUCTURE
from ....gpu.arrays import HostArray, on_device, to_device, to_host
from ...classes import PARTED, UNKNOWN, Kind, kind_of
from ...clustering import Clusters
from ...clustering.boxes import centroids_and_boxes
from ...clustering.whole.constants import SLIVER
from . import constants as c
from .cpu import is_inside, project
from .scene import Picture, Scene
from .types import Evidence

_SURE = 0.4  # a detection's score
_EXPLAINED = 0.3  # a match's weight, or the evidence for something else
_APART = 0.3  # two people's middles, at the least
_REACH = 0.5  # from a person's middle
_STRAYS = 0.25  # a smaller share of the points, beside its people, is their limbs and bags


class Sighting(NamedTuple):
    picture: Picture
    kind: Kind
    box: HostArray
    offset: float
    """Sideways, at the cluster's depth."""


def find_crowds(
    scene: Scene, matches: list[tuple[int, float, int, float]], evidence: Evidence
) -> dict[int, list[Sighting]]:
    """By cluster, the people to be parted in it."""
    crowds: dict[int, list[Sighting]] = {}
    rows = iter(matches)
    for picture in scene.pictures:
        found, by_cluster = picture.found, defaultdict(list)
        for i, (kind, (cluster, weight, host, depth)) in enumerate(zip(found.kinds, rows, strict=False)):
            if (
                kind in PARTED
                and host >= 0
                and found.scores[i] >= _SURE
                and (cluster == host or weight < _EXPLAINED)
            ):
                by_cluster[host].append((i, depth))
        for cluster, people in by_cluster.items():
            limits, (length, width) = found.kinds[people[0][0]].limits, scene.boxes[cluster, 3:5].tolist()
            is_large = length > limits.longest * c.OVERSIZE or width > limits.widest * c.OVERWIDTH
            if (is_large or len(people) > 1) and not _is_something_else(evidence.get(cluster, {})):
                apart = _side_by_side(picture, people)
                if (is_large or len(apart) > 1) and len(apart) > len(crowds.get(cluster, ())):
                    crowds[cluster] = apart
    return crowds


def _is_something_else(evidence: dict[str, float]) -> bool:
    """Such as a bus with its passengers, or a tandem."""
    return any(
        weight > _EXPLAINED and kind_of(name) not in (*PARTED, UNKNOWN) for name, weight in evidence.items()
    )


def _side_by_side(picture: Picture, people: list[tuple[int, float]]) -> list[Sighting]:
    """Without second boxes for the same person."""
    axis, depth, apart = 1 - picture.upright_axis, min(depth for _, depth in people), list[Sighting]()
    for i, _ in people:
        box = picture.found.table[i, :4]
        offset = (box.item(axis) + box.item(2 + axis)) / 2 * depth / picture.lens[axis]
        if all(abs(offset - other.offset) > _APART for other in apart):
            apart.append(Sighting(picture, picture.found.kinds[i], box, offset))
    return apart


def part(clusters: Clusters, scene: Scene, crowds: dict[int, list[Sighting]]) -> Clusters:
    """The same `clusters` if no one can be told apart."""
    xyz, cluster_of, pieces = to_host(scene.xyz), to_host(scene.cluster_of), {}
    for cluster, people in crowds.items():
        members = np.flatnonzero(cluster_of == cluster)
        owners = _share_out(xyz[:, members], scene.velocities[cluster, :, None], people)
        parts = [members[owners == owner] for owner in range(-1, len(people))]
        if len(parts := list(filter(len, parts))) > 1:
            pieces[cluster] = parts
    return _replaced(clusters, xyz, cluster_of, pieces) if pieces else clusters


def _share_out(xyz: HostArray, velocity: HostArray, people: list[Sighting]) -> HostArray:
    """For each point its person, or -1."""
    seen, pixels = project(people[0].picture, xyz, velocity)
    inside, middles = np.array([is_inside(pixels, one.box) for one in people]), list[HostArray]()
    for own in inside:
        alone = own & (inside.sum(axis=0) == 1)
        points = np.flatnonzero(alone if 3 * alone.sum() > own.sum() else own)
        if len(points) >= c.FEWEST_POINTS:
            in_front = pixels[2, points] < _quantile(pixels[2, points], 0.2) + _REACH
            middle = _quantile(xyz[:2, seen][:, points[in_front]], 0.5)
            if all(np.hypot(*(middle - other)) > _APART for other in middles):
                middles.append(middle)
    if not middles:
        return np.full(len(seen), -1)
    distances = np.hypot(*(xyz[:2, None] - np.transpose(middles)[:, :, None]))
    owners, is_far = distances.argmin(axis=0), distances.min(axis=0) > _REACH
    if is_far.mean() > _STRAYS or distances.min(axis=0).max() > 2 * _REACH:
        is_far[seen] |= ~inside.any(axis=0)
        owners[is_far] = -1
        for owner, middle in enumerate(middles):
            if not _stands_out(xyz[:2], owners == owner, owners < 0, middle):
                owners[owners == owner] = -1
    least_height = min(one.kind.limits.usual for one in people) / 3
    for owner in range(len(middles)):
        own = owners == owner
        if own.sum() < c.FEWEST_POINTS or np.ptp(xyz[2, own]) < least_height:
            owners[own] = -1
    return owners


def _stands_out(xy: HostArray, own: HostArray, rest: HostArray, middle: HostArray) -> bool:
    """False if it is flush with a flat surface: a poster, or the wall behind somebody unseen."""
    around = xy[:, rest & (np.hypot(*(xy - middle[:, None])) < 3 * _REACH)]
    if around.shape[1] < c.FEWEST_POINTS or not own.any():
        return True
    centred = around - around.mean(axis=1, keepdims=True)
    (least_spread, _), axes = np.linalg.eigh(centred @ centred.T / around.shape[1])
    normal = axes[:, 0]
    offset = _quantile(normal @ xy[:, own], 0.5) - _quantile(normal @ around, 0.5)
    return bool(least_spread > SLIVER**2 or abs(offset) > SLIVER)


def _quantile(values: HostArray, share: float) -> HostArray:
    """Along the last axis. NumPy's own takes ten times as long for so few."""
    return np.sort(values)[..., int(share * values.shape[-1])]


def _replaced(
    clusters: Clusters, xyz: HostArray, cluster_of: HostArray, pieces: dict[int, list[HostArray]]
) -> Clusters:
    """With the points of each piece as a cluster of its own, numbered from the largest down again."""
    assert clusters.sweep
    sweep, parts = clusters.sweep, [part for own in pieces.values() for part in own]
    names = "sizes", "centroids", "boxes", "classes", "scores"
    old = {name: to_host(getattr(clusters, name)) for name in names} | {"parted": to_host(sweep.parted)}
    parents = np.repeat(list(pieces), list(map(len, pieces.values())))
    members, sizes = np.concatenate(parts), np.array(list(map(len, parts)), np.int32)

    lowest = np.array([xyz[2, part].min() for part in parts])
    bottoms = old["boxes"][parents, 2] - old["boxes"][parents, 5] / 2 - sweep.viewpoint[2]
    drops = [
        (lowest[parents == parent].min() - bottom).clip(0)
        for parent, bottom in zip(parents, bottoms, strict=True)
    ]
    centroids, boxes = centroids_and_boxes(
        xyz[:, members], members, sizes, sweep.viewpoint, np.array(drops, np.float32)
    )
    new = {name: column[parents] for name, column in old.items()}
    is_rest = np.diff(parents, prepend=-1) != 0
    new["classes"][(new["classes"] == STRUCTURE) & ~is_rest] = NOT_GROUND
    new |= {"sizes": sizes, "centroids": centroids, "boxes": boxes}

    rows = np.delete(np.arange(len(clusters) + len(parts)), list(pieces))
    rows = rows[np.argsort(-np.concatenate([old["sizes"], sizes])[rows], kind="stable")]
    numbers = np.full(len(clusters) + len(parts) + 1, -1, np.int32)  # the last is for points in no cluster
    numbers[rows] = np.arange(len(rows))
    labels = numbers.take(cluster_of)
    labels[members] = numbers[len(clusters) : -1].repeat(sizes)

    columns: dict[str, Any] = {name: np.concatenate([old[name], new[name]])[rows] for name in old}
    if on_device(clusters.boxes):
        columns = {name: to_device(column) for name, column in columns.items()}
    parted, labels = columns.pop("parted"), to_device(labels) if on_device(clusters.labels) else labels
    return dataclasses.replace(clusters, labels=labels, **columns).with_sweep(sweep._replace(parted=parted))
