"""Sample data: the built-in street, and readers for the real scans."""

import functools

import numpy as np
from scipy.spatial.transform import Rotation

from gpu_perception.io import scene

GROUND = (40, 44, 48, 49, 60, 72)
LABELLED_SCANS = ("kitti/000000", "kitti/000001", "kitti/000002", "kitti_val/000000", "kitti_val/000720")
ALL_SCANS = (*LABELLED_SCANS, "kitti/000003", "kitti/000004", "kitti/000005", "os1-32", "os1-128", "vlp16")

_AUTOWARE = np.dtype([("xyz", "f4", 3), ("intensity", "u1"), ("rest", "V19")])


def read_scan(assets, name):
    if name == "vlp16":
        points = np.frombuffer(
            (assets / "data/other/vlp16.pcd").read_bytes().split(b"DATA binary\n")[1], _AUTOWARE
        )
        return np.column_stack([points["xyz"], points["intensity"].astype("f4")])
    folder, _, number = name.partition("/")
    path = f"{folder}/velodyne/{number}.bin" if number else f"ouster/{name}.bin"
    return np.fromfile(assets / "data" / path, np.float32).reshape(-1, 4)


def read_labels(assets, name):
    """Classes and instances."""
    labels = np.fromfile(assets / "data" / f"{name.replace('/', '/labels/')}.label", np.uint32)
    return labels & 0xFFFF, labels >> 16


def ground_f1(found, labels):
    counted = ~np.isin(labels, (0, 1, 70))
    found, true = found[counted], np.isin(labels[counted], GROUND)
    return 2 * (found & true).sum() / (found.sum() + true.sum())


@functools.cache
def small_street():
    """16 × 512 rays, cut to a multiple of 32 points, with intensities that survive a trip through bytes."""
    points = scene.cast(0, beams=16, columns=512).points
    points = points[: len(points) // 32 * 32]
    points[:, 3] = np.round(points[:, 3] * 255) * np.float32(1 / 255)
    points.flags.writeable = False
    return points


def noise(*shape, dtype=np.uint8, seed=0):
    return np.random.default_rng(seed).integers(0, np.iinfo(dtype).max + 1, shape, dtype)


def blobs(centres, size=12, spread=0.05, seed=0):
    centres = np.asarray(centres, float)
    offsets = np.random.default_rng(seed).uniform(-spread, spread, (len(centres), size, 3))
    return (centres[:, None] + offsets).reshape(-1, 3).astype(np.float32)


def pose(x=0, y=0, z=0, roll=0, pitch=0, yaw=0):
    """A 4 × 4 transform; angles in degrees."""
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_euler("xyz", [roll, pitch, yaw], degrees=True).as_matrix()
    matrix[:3, 3] = x, y, z
    return matrix


def moved(points, matrix):
    result = np.array(points, np.float32)
    result[:, :3] = points[:, :3] @ matrix[:3, :3].T + matrix[:3, 3]
    return result
