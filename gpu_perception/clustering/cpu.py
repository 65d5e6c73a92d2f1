"""Clustering on the CPU: numbers and describes the components that `components` finds."""

import numpy as np

from ..frames import Cloud, Column
from ..frames.cloud import valid_points
from ..gpu.arrays import HostArray
from .components import connected_points
from .types import Clusters, ClusterSettings


class CpuClusterer:
    def cluster(self, cloud: Cloud, label_column: Column | None, settings: ClusterSettings) -> Clusters:
        xyz = cloud.xyz()
        labels = label_column.labels() if label_column else np.zeros(len(cloud), np.uint32)
        wanted = valid_points(xyz, settings.min_range)
        if label_column and settings.skip_ground:
            wanted &= ~np.isin(labels, settings.ground_labels)

        cluster_of = np.full(len(cloud), -1, np.int32)
        components = connected_points(xyz[:, wanted], settings.tolerance, settings.cells_per_metre)
        cluster_of[wanted], sizes, oversized = _number(components, *settings.size_limits)

        members = np.flatnonzero(cluster_of >= 0)
        members = members[np.argsort(cluster_of[members], kind="stable")]
        grouped, starts = xyz[:, members], np.cumsum(sizes) - sizes
        centroids = np.add.reduceat(grouped, starts, axis=1, dtype=np.float64) / sizes
        classes, votes = _commonest(cluster_of[members], labels[members])
        return Clusters(
            labels=cluster_of,
            sizes=sizes,
            centroids=centroids.T.astype(np.float32, order="C"),
            boxes=_boxes(grouped, starts),
            classes=classes,
            scores=votes.astype(np.float32) / sizes.astype(np.float32),
            oversized=oversized,
        )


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


def _boxes(grouped: HostArray, starts: HostArray) -> HostArray:
    low, high = np.minimum.reduceat(grouped, starts, axis=1), np.maximum.reduceat(grouped, starts, axis=1)
    return np.column_stack([*(low + (high - low) / 2), *(high - low), np.zeros(len(starts), np.float32)])
