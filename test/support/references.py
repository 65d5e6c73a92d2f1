"""Slow, plain implementations that share no code with the package."""

import math

import cv2
import numpy as np
from scipy import ndimage
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree


def cluster_ids(points, tolerance, min_points=1, max_points=0, taking_part=None, groups=None):
    """PCL's partition by SciPy, numbered by size and then by first point."""
    xyz = np.asarray(points, np.float32)[:, :3]
    with np.errstate(all="ignore"):
        valid = np.isfinite(xyz).all(axis=1) & ((xyz * xyz).sum(axis=1) >= np.float32(0.1) ** 2)
    indices = np.flatnonzero(valid if taking_part is None else valid & taking_part)
    a, b = cKDTree(xyz[indices]).query_pairs(tolerance * 1.001, output_type="ndarray").T
    dx, dy, dz = (axis[a] - axis[b] for axis in xyz[indices].T)
    close = (dx * dx + dy * dy) + dz * dz < np.float32(tolerance) * np.float32(tolerance)
    if groups is not None:
        close &= groups[indices][a] == groups[indices][b]
    graph = coo_matrix((np.ones(close.sum(), bool), (a[close], b[close])), shape=(len(indices),) * 2)
    members = {}
    for index, component in zip(
        indices.tolist(), connected_components(graph, directed=False)[1].tolist(), strict=True
    ):
        members.setdefault(component, []).append(index)
    kept = [group for group in members.values() if min_points <= len(group) <= (max_points or math.inf)]
    ids = np.full(len(xyz), -1, np.int32)
    for number, group in enumerate(sorted(kept, key=lambda group: (-len(group), group[0]))):
        ids[group] = number
    return ids


def sobel_gradients(grey):
    gx, gy = (ndimage.sobel(grey.astype(np.int32), axis) for axis in (1, 0))
    inside = np.zeros(grey.shape, bool)
    inside[1:-1, 1:-1] = True
    return gx * inside, gy * inside


def sobel(grey, norm="l1"):
    gx, gy = sobel_gradients(grey)
    return np.minimum((abs(gx) + abs(gy)) // 2 if norm == "l1" else np.rint(np.hypot(gx, gy)), 255).astype(
        np.uint8
    )


def brightness(pixels, gain):
    return np.minimum(np.floor(pixels.astype(np.float64) * gain), np.iinfo(pixels.dtype).max).astype(
        pixels.dtype
    )


def letterbox(bgr, height, width):
    """RGB planes from 0 to 255."""
    ratio = min(height / bgr.shape[0], width / bgr.shape[1])
    source = bgr if bgr.size > 3 else np.tile(bgr, (2, 2, 1))  # OpenCV 4.5 fails on one pixel
    resized = cv2.resize(source, (round(bgr.shape[1] * ratio), round(bgr.shape[0] * ratio)))
    dy, dx = (height - resized.shape[0]) / 2, (width - resized.shape[1]) / 2
    borders = round(dy - 0.1), round(dy + 0.1), round(dx - 0.1), round(dx + 0.1)
    return cv2.copyMakeBorder(resized, *borders, cv2.BORDER_CONSTANT, value=(114,) * 3)[..., ::-1].transpose(
        2, 0, 1
    )


def nms(boxes, scores, classes, threshold):
    def iou(a, b):
        shared = max(min(a[2], b[2]) - max(a[0], b[0]), 0) * max(min(a[3], b[3]) - max(a[1], b[1]), 0)
        return shared / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared)

    kept, boxes = [], boxes.tolist()
    for i in sorted(range(len(scores)), key=lambda i: -scores[i]):
        if all(classes[i] != classes[j] or iou(boxes[i], boxes[j]) <= threshold for j in kept):
            kept.append(i)
    return kept


def project(points, height, width, up, down):
    """Each point's (row, column) and range, and each filled pixel's point."""
    pixels, winners = [], {}
    ranges = np.linalg.norm(points[:, :3], axis=1)
    for i, (x, y, z) in enumerate(points[:, :3].tolist()):
        pitch = math.degrees(math.asin(z / math.hypot(x, y, z)))
        row = min(max(math.floor(height * (1 - (pitch - down) / (up - down))), 0), height - 1)
        pixels.append((row, min(math.floor(width * (1 - math.atan2(y, x) / math.pi) / 2), width - 1)))
        if pixels[-1] not in winners or ranges[i] < ranges[winners[pixels[-1]]]:
            winners[pixels[-1]] = i
    return pixels, ranges, winners


def knn_class(pixel, own_range, range_at, classes, knn, search, sigma, cutoff):
    steps = [(dy - search // 2, dx - search // 2) for dy in range(search) for dx in range(search)]
    gaussian = [math.exp(-(dy * dy + dx * dx) / (2 * sigma**2)) for dy, dx in steps]
    neighbours = []
    for (dy, dx), g in zip(steps, gaussian, strict=True):
        at = (pixel[0] + dy, pixel[1] + dx)
        inside = 0 <= at[0] < classes.shape[0] and 0 <= at[1] < classes.shape[1]
        other = own_range if at == pixel else range_at.get(at, math.inf) if inside else 0
        neighbours.append((abs(other - own_range) * (1 - g / sum(gaussian)), classes[at] if inside else 0))
    nearest = sorted(neighbours, key=lambda neighbour: neighbour[0])[:knn]
    votes = [vote for distance, vote in nearest if vote and distance <= (cutoff or 1e30)]
    return min(votes, key=lambda vote: (-votes.count(vote), vote)) if votes else classes[pixel]


def assert_identical(ours, reference):
    """In shape and type too."""
    assert (ours.shape, ours.dtype) == (reference.shape, reference.dtype)
    np.testing.assert_array_equal(ours, reference)
