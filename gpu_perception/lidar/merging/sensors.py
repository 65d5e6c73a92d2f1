"""Checks a reading, and brings it into the form that both devices take."""

import functools
from typing import NamedTuple

import numpy as np

from ...core.errors import FrameError
from ...frames import Camera, Cloud, LaserScan, as_cloud, as_transform
from ...frames.camera import Size
from ...frames.depth import as_depth
from ...frames.point_times import PointTimes
from ...frames.viewpoints import VIEWPOINT_FIELDS
from ...gpu.arrays import Array, HostArray
from .constants import KNOTS, SPECKLE
from .types import MergeSettings, Motion, Reading

_UNMOVED = np.eye(4)[:3]


class Lidar(NamedTuple):
    cloud: Cloud
    times: PointTimes | None
    snow_range: float


class DepthImage(NamedTuple):
    depths: Array
    camera: Camera
    rectified: bool

    @property
    def pinhole(self) -> tuple[float, ...]:
        """The principal point, and the inverse focal lengths. They suffice unless it `is_distorted`."""
        return _pinhole(self.camera, self.depths.shape, self.rectified)

    @property
    def is_distorted(self) -> bool:
        return not self.rectified and any(self.camera.d)

    @property
    def speckle_radius(self) -> int:
        """In pixels."""
        return min(max(round(SPECKLE / abs(self.pinhole[2])), 2), 32)

    @property
    def metres(self) -> float:
        """Of one unit."""
        return 1.0 if self.depths.dtype.kind == "f" else 0.001


class Sensor(NamedTuple):
    number: int
    source: Lidar | DepthImage
    point_count: int
    poses: HostArray
    """float32 (1 + k, 3, 4): its mount, and then its path."""
    viewpoint: HostArray
    span: tuple[float, float]
    """The start, in seconds from the merged cloud's stamp, and the duration of what is left to deskew."""

    @classmethod
    def of(cls, number: int, reading: Reading, settings: MergeSettings) -> "Sensor":
        poses, timing = _poses(reading), reading.motion or reading.clock
        times = timing.times if timing else None
        if camera := reading.camera:
            depths, stride = as_depth(reading.data), settings.depth_stride
            source: Lidar | DepthImage = DepthImage(depths, camera, settings.rectified)
            count = -(-depths.shape[0] // stride) * -(-depths.shape[1] // stride)
            _check_calibration(camera, depths.shape, settings.rectified)
            if to_frame := camera.to_frame(settings.rectified):
                poses = poses @ to_frame.matrix
        else:
            is_planar = isinstance(reading.data, LaserScan)  # its returns are all rather lone
            cloud = reading.data.to_cloud(1.001 * settings.min_range) if is_planar else as_cloud(reading.data)
            _check_fields(cloud)
            source, count = Lidar(cloud, times, 0 if is_planar else settings.snow_range), len(cloud)
        poses, knot = poses.astype(np.float32), reading.motion.knot_at_stamp if reading.motion else 0
        return cls(number, source, count, poses, poses[1 + knot, :, 3], _span(reading))

    @property
    def is_deskewed(self) -> bool:
        return len(self.poses) > 2

    @property
    def data(self) -> Array:
        return self.source.cloud.data if isinstance(self.source, Lidar) else self.source.depths


@functools.lru_cache(maxsize=16)
def undistorted_rays(camera: Camera, size: Size) -> HostArray:
    """float32 (2, h, w): x / z and y / z of each pixel of a raw picture."""
    pixels = np.indices(size)[::-1].reshape(2, -1).T
    rays = [
        camera.rays(some, size, rectified=False) for some in np.array_split(pixels, size[0])
    ]  # for memory
    return np.concatenate(rays).T.astype(np.float32, order="C").reshape(2, *size)


@functools.lru_cache(maxsize=64)
def _pinhole(camera: Camera, size: Size, rectified: bool) -> tuple[float, ...]:
    matrix = camera.matrix(size, rectified)
    return (*matrix[:2, 2].tolist(), *(1 / matrix.diagonal()[:2]).tolist())


def _check_fields(cloud: Cloud) -> None:
    """Now, while a fault still costs only this sensor."""
    for name in filter(None, (cloud.intensity_name, *VIEWPOINT_FIELDS * cloud.layout.has_viewpoints)):
        cloud.layout.field(name)


def _check_calibration(camera: Camera, size: Size, rectified: bool) -> None:
    _pinhole(camera, size, rectified)
    if not rectified and any(camera.d):
        undistorted_rays(camera, size)


def _span(reading: Reading) -> tuple[float, float]:
    if reading.motion or not reading.clock:
        return 0.0, 0.0
    lag, times = reading.clock
    return (lag + times.start, times.duration) if times else (lag, 0.0)


def _poses(reading: Reading) -> HostArray:
    mount = as_transform(reading.mount)
    path = _path(reading.motion) if reading.motion else None
    poses = np.empty((2 if path is None else 1 + len(path), 3, 4))
    if mount:
        poses[:, :, :3], poses[:, :, 3] = mount
    else:
        poses[:] = _UNMOVED
    if path is not None:
        poses[1:] = path
    return poses


def _path(motion: Motion) -> HostArray:
    poses, count = np.asarray(motion.poses, float), KNOTS if motion.times else 1
    if poses.shape not in ((count, 4, 4), (count, 3, 4)) or not np.abs(poses).max() < 1e9:
        raise FrameError(f"the poses must be {count} finite matrices of 4 × 4, not {poses.shape}")
    return poses[:, :3]
