"""Convex footprints, for things that a box suits badly. They are made only on request."""

import functools
import threading
from typing import TYPE_CHECKING

import cv2
import numpy as np

from ...gpu.arrays import Array, HostArray, address, on_device, start_upload, to_host
from ...gpu.device import current_gpu
from .groups import by_group

if TYPE_CHECKING:
    from ...gpu.program import Program

_lock = threading.Lock()  # all clusterers share the program


def convex_hulls(xyz: Array, cluster_of: Array, count: int, shift: HostArray) -> list[HostArray]:
    if not count:
        return []
    corners, spans = (_on_gpu if on_device(xyz) else _on_cpu)(xyz, cluster_of, count)
    corners = (corners + shift).astype(np.float32)
    return [corners[start : start + size] for start, size in spans.tolist()]


def prepare_hulls(device: str) -> None:
    """Compile the GPU's side now, which takes longer than several frames."""
    if device == "cuda":
        _program(current_gpu(device))


def _on_cpu(xyz: HostArray, cluster_of: HostArray, count: int) -> tuple[HostArray, HostArray]:
    cluster_of = to_host(cluster_of)
    members = by_group(cluster_of, count)
    ends = np.bincount(cluster_of[members], minlength=count).cumsum().tolist()
    points = np.ascontiguousarray(xyz[:2].take(members, axis=1).T)
    hulls = [cv2.convexHull(points[start:end]) for start, end in zip([0, *ends], ends, strict=False)]
    corners, sizes = np.concatenate(hulls)[:, 0], np.array(list(map(len, hulls)))

    # Each starts at the same corner as on the GPU.
    starts, hull_of = sizes.cumsum() - sizes, np.arange(count).repeat(sizes)
    firsts = np.lexsort((*corners.T[::-1], hull_of))[starts + sizes - 1]
    steps = np.arange(len(corners)) + (firsts - 2 * starts)[hull_of]
    return corners[starts[hull_of] + steps % sizes[hull_of]], np.column_stack([starts, sizes])


def _on_gpu(xyz: Array, cluster_of: Array, count: int) -> tuple[HostArray, HostArray]:
    with xyz.device, _lock:
        program, cluster_of = _program(xyz.device.id), start_upload(cluster_of)
        job, points = program.job, len(cluster_of)
        job.xyz, job.cluster_of = address(xyz), address(cluster_of)
        job.point_count, job.cluster_count = points, count
        program.reserve(groups=count, members=points, wrapped=points)
        corners = program.output("corners", (points, 2), np.float32, device=True)
        spans = program.output("hulls", (count, 2), np.int32, device=False)
        program.run()
        return to_host(corners[: program.counters.corners]), spans


@functools.cache
def _program(_gpu: int) -> "Program":
    from ...gpu.program import Kernel, Program

    steps = "clear_groups", "count_members", "place_groups", "fill_groups", "wrap_groups"
    return Program("lidar/clustering/footprints.cu", list(map(Kernel, steps)))
