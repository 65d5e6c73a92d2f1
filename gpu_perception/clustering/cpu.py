"""Clustering on the CPU: numbers and describes the components that `components` finds."""

import numpy as np

from ..frames import Cloud, Column, Transform
from ..frames.cloud import valid_points
from ..gpu.arrays import HostArray
from .boxes import centroids_and_boxes
from .components import connected_points
from .types import Clusters, ClusterSettings


class CpuClusterer:
    def cluster(
        self,
        cloud: Cloud,
        label_column: Column | None,
        height_column: Column | None,
        transform: Transform | None,
        settings: ClusterSettings,
        _boxes_on_host: bool,
    ) -> Clusters:
        xyz = cloud.xyz()
        level, shift = (transform.rotate(xyz), transform.translation) if transform else (xyz, np.zeros(3))
        labels = label_column.labels() if label_column else np.zeros(len(cloud), np.uint32)
        wanted = valid_points(xyz, settings.min_range) & _within_crop(level, shift, settings)
        if label_column:
            wanted &= ~np.isin(labels, settings.skipped_labels)
        if height_column:
            heights, (low, high) = height_column.floats(), np.array(settings.heights_above_ground, np.float32)
            wanted &= ~((heights < low) | (heights > high))  # a point whose height is unknown stays

        measured = (
            xyz[:, wanted]
            if settings.use_height
            else level[:, wanted] * np.array([[1], [1], [0]], np.float32)
        )
        groups = labels[wanted] if settings.split_by_label else None
        components = connected_points(measured, groups, settings.tolerance, settings.cells_per_metre)
        cluster_of = np.full(len(cloud), -1, np.int32)
        cluster_of[wanted], sizes, oversized = _number(components, *settings.size_limits)

        members = np.flatnonzero(cluster_of >= 0)
        members = members[np.argsort(cluster_of[members], kind="stable")]
        centroids, boxes = centroids_and_boxes(level[:, members], members, sizes, shift)
        classes, votes = _commonest(cluster_of[members], labels[members])
        scores = votes.astype(np.float32) / sizes.astype(np.float32)
        return Clusters(cluster_of, sizes, centroids, boxes, classes, scores, oversized)


def _within_crop(level: HostArray, shift: HostArray, settings: ClusterSettings) -> HostArray:
    with np.errstate(over="ignore", invalid="ignore"):
        x, y, z = moved = level + shift.astype(np.float32)[:, None]
        low, high = np.array(settings.heights, np.float32)
        within = np.isfinite(moved).all(axis=0) & (z >= low) & (z <= high)
        if settings.max_range:
            within &= x * x + y * y <= np.float32(settings.max_range) ** 2
    if settings.ego_box:
        low, high = np.array(settings.ego_box, np.float32).reshape(2, 3, 1)
        within &= ~((moved >= low) & (moved <= high)).all(axis=0)
    return within


def _number(components: HostArray, smallest: int, largest: int) -> tuple[HostArray, HostArray, int]:
    """Each point's cluster, the clusters' sizes, and how many components were too large."""
    _, first, sizes = np.unique(components, return_index=True, return_counts=True)
    kept = np.flatnonzero((sizes >= smallest) & (sizes <= largest))
    kept = kept[np.lexsort((first[kept], -sizes[kept]))]
    ids = np.full(len(sizes), -1, np.int32)
    ids[kept] = np.arange(len(kept))
    return ids[components], sizes[kept].astype(np.int32), int((sizes > largest).sum())


def _commonest(clusters: HostArray, labels: HostArray) -> tuple[HostArray, HostArray]:
    """Each cluster's commonest label, and how many points have it."""
    pairs, votes = np.unique(clusters.astype(np.int64) << 32 | labels, return_counts=True)
    order = np.lexsort((-votes, pairs >> 32))
    best = order[np.unique(pairs[order] >> 32, return_index=True)[1]]
    return pairs[best].astype(np.uint32), votes[best]
