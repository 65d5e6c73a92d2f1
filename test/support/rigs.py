"""Robots with several range sensors: ray-cast ones, and real data cut up or turned into depth images."""

import json

import numpy as np
from scipy.spatial.transform import Rotation

from gpu_perception import Camera, LaserScan, Reading

from . import data, worlds
from .worlds import box

OPTICAL = data.pose(roll=-90, yaw=-90)
"""From a camera's optical frame to one with x forward and z up."""
CAMERA = Camera([210, 0, 211.5, 0, 210, 119.5, 0, 0, 1], height=240, width=424)
KINECT = Camera([525, 0, 320, 0, 525, 240, 0, 0, 1], height=480, width=640)

BODY = [box("robot", 0, 0, (0.8, 0.5, 0.15), 0.02), box("robot", -0.3, 0, (0.08, 0.08, 1.1))]
EGO_BOX = -0.45, -0.3, -0.05, 0.45, 0.3, 1.2
AISLE = [*worlds.room(40, 3.2, 3), *(box("rack", 0, side * 1.45, (30, 0.3, 2.6)) for side in (-1, 1))]


def pallet(x):
    """With its near face at x."""
    return box("pallet", x + 0.6, 0, (1.2, 0.8, 0.144))


def lidar(world, mount, sensor="64 beams"):
    return Reading(worlds.cast(world, sensor, mount).points, mount)


def depth_camera(world, mount, noise=0.002, seed=0):
    """`mount` has x forward. The noise grows with the square of the depth, as a stereo camera's does."""
    mount, (rows, columns) = mount @ OPTICAL, np.indices((CAMERA.height, CAMERA.width)).reshape(2, -1)
    rays = np.linalg.inv(np.reshape(CAMERA.k, (3, 3))) @ [columns, rows, np.ones_like(rows)]
    depths = np.nan_to_num(worlds.trace(world, mount[:3, 3:], mount[:3, :3] @ rays)[0], posinf=0)
    depths = (depths < 8) * (
        depths + noise * depths**2 * np.random.default_rng(seed).normal(size=len(depths))
    )
    return Reading(np.rint(1000 * depths).astype(np.uint16).reshape(CAMERA.height, -1), mount, CAMERA)


def laser(world, mount, rays=720):
    angles = np.linspace(-np.pi, np.pi, rays, endpoint=False)
    directions = np.stack([np.cos(angles), np.sin(angles), 0 * angles])
    ranges = worlds.trace(world, mount[:3, 3:], mount[:3, :3] @ directions)[0].astype(np.float32)
    return Reading(LaserScan(ranges, -np.pi, 2 * np.pi / rays, 0.05, 25), mount)


def swept_laser(world, pose_at, stamp, is_reversed=False, is_stamped_at_end=False, rays=450):
    """A sweep of 0.1 s as such a driver sends it, and its true points in the laser's frame at the stamp."""
    angles, times = np.linspace(-np.pi, np.pi, rays, endpoint=False), np.arange(rays) * 0.1 / rays
    times = stamp + (times[::-1] if is_reversed else times) - 0.1 * is_stamped_at_end
    poses = pose_at(times)
    directions = np.einsum("nij,jn->in", poses[:, :3, :2], np.array([np.cos(angles), np.sin(angles)]))
    ranges = worlds.trace(world, poses[:, :3, 3].T, directions)[0]
    truth = data.moved(
        poses[:, :3, 3] + (directions * ranges).T, np.linalg.inv(pose_at(np.array([stamp]))[0])
    )
    ranges += np.random.default_rng(round(100 * stamp)).normal(0, 0.005, rays)
    return LaserScan(ranges.astype(np.float32), -np.pi, 2 * np.pi / rays, 0.05, 25, 0.1 / rays), truth


def on_a_curve(seconds, speed=10, turn_rate=0.5):
    """A robot's (k, 4, 4) poses."""
    yaws, poses = turn_rate * np.atleast_1d(seconds), np.tile(np.eye(4), (np.size(seconds), 1, 1))
    poses[:, :3, :3] = Rotation.from_rotvec(yaws[:, None] * (0, 0, 1)).as_matrix()
    poses[:, 0, 3], poses[:, 1, 3] = speed / turn_rate * np.sin(yaws), speed / turn_rate * (1 - np.cos(yaws))
    return poses


def skewed_scan(mount, start=0.0, world=None):
    """A sweep of 0.1 s on that curve: points as measured, their times, and their true places in the world."""
    world = world or [
        *worlds.room(90, 50, 30),
        box("car", 12, 4, (4.4, 1.8, 1.5)),
        box("car", -9, -3, (4.4, 1.8, 1.5)),
    ]
    rays = worlds.SENSORS["32 beams"].reshape(32, -1, 3).swapaxes(0, 1).reshape(-1, 3)
    times = np.arange(len(rays)) // 32 * (0.1 * 32 / len(rays))
    poses = on_a_curve(start + times) @ mount
    directions = np.einsum("nij,nj->in", poses[:, :3, :3], rays)
    ranges, _ = worlds.trace(world, poses[:, :3, 3].T, directions)
    return (rays * ranges[:, None]).astype(np.float32), times, poses[:, :3, 3] + (directions * ranges).T


def with_field(points, name, values):
    records = np.zeros(len(points), [*((axis, "f4") for axis in "xyz"), ("ring", "u2"), (name, values.dtype)])
    records["x"], records["y"], records["z"], records[name] = *points.T[:3], values
    return records


def front_and_rear(scan, apart=0.0):
    """Two lidars that see half of it each, turned, tilted, and so many metres before and behind its own."""
    mounts = data.pose(apart, pitch=8, yaw=20), data.pose(-apart, roll=180, yaw=170)
    halves = scan[scan[:, 0] >= 0], scan[scan[:, 0] < 0]
    return [Reading(data.moved(half, np.linalg.inv(at)), at) for half, at in zip(halves, mounts, strict=True)]


def office(assets):
    """As its cloud, and as a depth image in metres."""
    points, to_floor = data.read_room(assets, "office1")
    return Reading(points, to_floor), Reading(points[:, 2].reshape(480, 640), to_floor, KINECT)


def real_rig(assets):
    """The roof lidar, and the one that looks into its blind circle, in the frame of the first."""
    from gpu_perception.io.bin_scans import BinSettings
    from gpu_perception.io.scans import read_scan

    folder = assets / "data/rig"
    (entry,) = json.loads((folder / "p64-to-qt-extrinsic.json").read_text()).values()
    mount = np.linalg.inv(entry["param"]["sensor_calib"]["data"])
    left, _, right = np.linalg.svd(mount[:3, :3])  # the file's is only roughly a rotation
    mount[:3, :3] = left @ right
    roof, side = (read_scan(folder / name, BinSettings()) for name in ("p64.pcd", "qt.pcd"))
    return [Reading(roof), Reading(side, mount)]


def with_flakes(scan, share=0.01, reach=10, seed=0):
    """So many rays end early. Returns the scan, and which points are flakes."""
    rng, scan, ranges = np.random.default_rng(seed), scan.copy(), np.linalg.norm(scan[:, :3], axis=1)
    is_flake = rng.random(len(scan)) < share
    nearer = rng.uniform(0.5, np.minimum(ranges[is_flake] - 0.3, reach).clip(0.6))
    scan[is_flake, :3] *= (nearer / ranges[is_flake])[:, None]
    return scan, is_flake


def records(cloud):
    """Of a merged cloud."""
    names = [(field.name, "u4" if field.name == "sensor" else "f4") for field in cloud.fields]
    return cloud.to_host().data.view(names)


def cells_at(grid, x, y):
    column, row = (
        np.floor((np.array(at) - start) / grid.resolution).astype(int)
        for at, start in zip((x, y), grid.origin, strict=False)
    )
    return grid.cells[row, column]
