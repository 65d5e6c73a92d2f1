"""Sample data: the built-in street, and readers for the real scans."""

import functools
import json
import runpy
from typing import NamedTuple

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


def read_packed_scans(assets, pattern):
    unpack = runpy.run_path(str(assets / "tools/drives.py"))["read_scan"]
    return [unpack(path) for path in sorted((assets / "data").glob(pattern))]


def read_room(assets, name):
    """The points of an indoor scan, and the transform to its floor."""
    from pypcd4 import PointCloud

    folder = assets / "data/indoor"
    to_floor = json.loads((folder / "to_floor.json").read_text()).get(name, pose(z=1.25))
    return PointCloud.from_path(folder / f"{name}.pcd").numpy(("x", "y", "z")), np.array(to_floor)


class GroundSet(NamedTuple):
    """Labelled scans, and what their labels mean."""

    files: str
    ground: range | tuple
    ignored: range | tuple
    objects: range | tuple

    def scans(self, assets):
        """The points and the labels of each."""
        if not self.files:
            return [(read_scan(assets, name), read_labels(assets, name)[0]) for name in LABELLED_SCANS]
        labels = [np.load(path)["label"] for path in sorted((assets / "data").glob(self.files))]
        return list(zip(read_packed_scans(assets, self.files), labels, strict=True))

    def score(self, found, obstacles, labels):
        """The F1 of the ground that was found, and the share of the objects' points that are no obstacles."""
        counted, true = ~np.isin(labels, self.ignored), np.isin(labels, self.ground)
        f1 = 2 * (found & true).sum() / ((found & counted).sum() + true.sum())
        return f1, 1 - obstacles[np.isin(labels, self.objects)].mean()


GROUND_SETS = {
    "KITTI": GroundSet("", GROUND, (0, 1, 70), (*range(10, 33), *range(251, 260))),
    "PandaSet 001": GroundSet("drives/pandaset_001/scans/*.npz", range(6, 13), range(1, 6), range(13, 32)),
    "PandaSet 002": GroundSet("drives/pandaset_002/scans/*.npz", range(6, 13), range(1, 6), range(13, 32)),
    "nuScenes": GroundSet("nuscenes_seg/*.npz", (0, 1), (4, 10), (3, 5, 6, 7, 8, 9)),
}


def ground_f1(found, labels):
    """Against SemanticKITTI's labels."""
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
