"""Clustering on the CPU: numbers and describes the components that `components` finds."""

import numpy as np

from ...frames import Cloud, Column, Transform
from ...frames.cloud import valid_points
from ...frames.ego_box import in_ego_box
from ...gpu.arrays import HostArray
from .boxes import centroids_and_boxes
from .components import connected_points
from .groups import by_group
from .types import Clusters, ClusterSettings, Sweep
from .whole.constants import FARTHEST, STRUCTURE
from .whole.parting import Zone
from .whole.scaling import draw_in
from .whole.selection import Selection, make_whole
from .whole.shadows import nearest_obstacles


class CpuClusterer:
    def cluster(
        self,
        cloud: Cloud,
        label_column: Column | None,
        height_column: Column | None,
        transform: Transform | None,
        zones: list[Zone],
        settings: ClusterSettings,
        _boxes_on_host: bool,
    ) -> Clusters:
        xyz = cloud.xyz_from_sensor()
        level, shift = (transform.rotate(xyz), transform.translation) if transform else (xyz, np.zeros(3))
        labels = label_column.labels() if label_column else np.zeros(len(cloud), np.uint32)
        heights = height_column.floats() if height_column else np.full(len(cloud), np.nan, np.float32)
        valid = valid_points(xyz, settings.min_range)
        wanted = valid & _within_crop(level, shift, settings)
        if label_column:
            wanted &= ~np.isin(labels, settings.skipped_labels)
        if height_column:
            low, high = np.array(settings.heights_above_ground, np.float32)
            wanted &= ~((heights < low) | (heights > high))  # a point whose height is unknown stays

        measured = _measured(xyz, level, wanted, settings)
        groups = labels[wanted] if settings.split_by_label else None
        components = connected_points(measured, groups, settings.tolerance, settings.cells_per_metre)
        points = level.compress(wanted, axis=1).clip(-FARTHEST, FARTHEST)
        shadows = nearest_obstacles(points, heights[wanted])
        if settings.is_plain and not zones:
            found = _select(components, *settings.size_limits)
        else:
            of_movers = np.array(zones, np.float32).reshape(-1, 7)
            found = make_whole(points, heights[wanted], components, of_movers, shadows, settings)
        kept = np.flatnonzero(found.kept)
        kept = kept[np.lexsort((found.first_points[kept], -found.sizes[kept]))]
        ids = np.full(len(found.sizes), -1, np.int32)
        ids[kept] = np.arange(len(kept))
        cluster_of = np.full(len(cloud), -1, np.int32)
        cluster_of[wanted], sizes = ids[found.of_point], found.sizes[kept].astype(np.int32)

        members = by_group(cluster_of, len(sizes))
        centroids, boxes = centroids_and_boxes(
            level.take(members, axis=1), members, sizes, shift, found.drops[kept]
        )
        classes, votes = _commonest(cluster_of[members], labels[members])
        scores = votes.astype(np.float32) / sizes.astype(np.float32)
        classes[found.is_structure[kept]], scores[found.is_structure[kept]] = STRUCTURE, 1
        sensors, parted = cloud.viewpoints and cloud.viewpoints.turned(transform), found.parted[kept]
        sweep = Sweep(
            np.where(valid, level, np.float32(np.nan)), shift, parted.astype(np.int32), shadows, sensors
        )
        return Clusters(cluster_of, sizes, centroids, boxes, classes, scores, found.oversized).with_sweep(
            sweep
        )


def _measured(xyz: HostArray, level: HostArray, wanted: HostArray, settings: ClusterSettings) -> HostArray:
    """Where distances are measured. By default that is the sensor's frame, which keeps them exact."""
    if settings.use_height and not settings.growth_range:
        return xyz.compress(wanted, axis=1)
    points = level.compress(wanted, axis=1)
    points[2] *= settings.use_height
    return draw_in(points, settings.growth_range) if settings.growth_range else points


def _within_crop(level: HostArray, shift: HostArray, settings: ClusterSettings) -> HostArray:
    with np.errstate(over="ignore", invalid="ignore"):
        x, y, z = moved = level + shift.astype(np.float32)[:, None]
        low, high = np.array(settings.heights, np.float32)
        within = np.isfinite(moved).all(axis=0) & (z >= low) & (z <= high)
        if settings.max_range:
            within &= x * x + y * y <= np.float32(settings.max_range) ** 2
    return within & ~in_ego_box(moved, settings.ego_box) if settings.ego_box else within


def _select(components: HostArray, smallest: int, largest: int) -> Selection:
    sizes = np.bincount(components)
    first = by_group(components, len(sizes))[sizes.cumsum() - sizes]
    kept, none = (sizes >= smallest) & (sizes <= largest), np.zeros(len(sizes), np.float32)
    return Selection(components, sizes, first, kept, int((sizes > largest).sum()), none, none, none > 0)


def _commonest(clusters: HostArray, labels: HostArray) -> tuple[HostArray, HostArray]:
    """Each cluster's commonest label, and how many points have it."""
    pairs, votes = np.unique(clusters.astype(np.int64) << 32 | labels, return_counts=True)
    order = np.lexsort((-votes, pairs >> 32))
    best = order[np.unique(pairs[order] >> 32, return_index=True)[1]]
    return pairs[best].astype(np.uint32), votes[best]
