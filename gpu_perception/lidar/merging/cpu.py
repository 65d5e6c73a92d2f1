"""Merging on the CPU: the counterpart of merging.cu."""

import numpy as np

from ...frames.cloud import valid_points
from ...frames.ego_box import in_ego_box
from ...frames.point_times import time_column
from ...gpu.arrays import HostArray
from . import constants as c
from .sensors import DepthImage, Lidar, Sensor, undistorted_rays
from .snow import flakes
from .types import FIELDS, MergeSettings


class CpuMerger:
    def merge(
        self, sensors: list[Sensor], columns: int, settings: MergeSettings
    ) -> tuple[HostArray, list[int]]:
        """The points' table, and the index behind each sensor's last."""
        with np.errstate(over="ignore", invalid="ignore"):
            placed = [_place(sensor, settings) for sensor in sensors]
        ends = np.cumsum([len(kept) for _, kept in placed], dtype=int).tolist()
        table = np.empty((ends[-1] if ends else 0, columns), np.float32)
        for sensor, (xyz, kept), rows in zip(sensors, placed, np.split(table, ends), strict=False):
            rows[:, 0], rows[:, 1], rows[:, 2], rows[:, 3] = *xyz, _intensities(sensor, kept)
            rows[:, 4:7], rows.view(np.uint32)[:, 7] = sensor.viewpoint, sensor.number
            if columns > len(FIELDS):
                start, duration = np.float32(sensor.span[0]), np.float32(sensor.span[1])
                rows[:, -1] = start + duration * _shares(sensor, kept)
        return table, ends


def _place(sensor: Sensor, settings: MergeSettings) -> tuple[HostArray, HostArray]:
    """The (3, n) points that are kept, and their indices."""
    source, (mount, *path) = sensor.source, sensor.poses
    xyz = source.cloud.xyz() if isinstance(source, Lidar) else _unproject(source, settings)
    kept = np.flatnonzero(valid_points(xyz, settings.min_range))
    xyz = xyz.take(kept, axis=1)
    wanted = np.ones(len(kept), bool)
    if isinstance(source, Lidar) and source.snow_range:
        wanted &= ~flakes(xyz, source.snow_range)
    if settings.ego_box:  # the body moves with the sensor, so it is where it seems to be
        wanted &= ~in_ego_box(_apply(mount, xyz), settings.ego_box)

    if sensor.is_deskewed:
        xyz = _along(sensor.poses[1:], _shares(sensor, kept) * (c.KNOTS - 1), xyz)
    else:
        xyz = _apply(path[0], xyz)
    wanted &= np.isfinite(xyz).all(axis=0)
    return xyz.compress(wanted, axis=1), kept[wanted]


def _intensities(sensor: Sensor, kept: HostArray) -> HostArray:
    if isinstance(source := sensor.source, Lidar) and (name := source.cloud.intensity_name):
        return source.cloud.column(name).floats()[kept]
    return np.zeros(len(kept), np.float32)


def _shares(sensor: Sensor, kept: HostArray) -> HostArray:
    """How far through its sweep each point is."""
    if isinstance(source := sensor.source, Lidar) and source.times:
        return source.times.shares(time_column(source.cloud, source.times.field).values()[kept])
    return np.zeros(len(kept), np.float32)


def _apply(pose: HostArray, xyz: HostArray) -> HostArray:
    """`pose` is 3 × 4, or 3 × 4 × n with one for each point."""
    x, y, z, shift = pose.reshape(3, 4, -1).swapaxes(0, 1)
    return ((x * xyz[0] + y * xyz[1]) + z * xyz[2]) + shift


def _along(path: HostArray, knots: HostArray, xyz: HostArray) -> HostArray:
    before = np.floor(knots).clip(0, c.KNOTS - 2)
    poses, places = path.reshape(-1, 12).T, before.astype(np.intp)
    start, end = _apply(poses.take(places, axis=1), xyz), _apply(poses.take(places + 1, axis=1), xyz)
    return start + (end - start) * (knots - before)


def _unproject(image: DepthImage, settings: MergeSettings) -> HostArray:
    whole, taken = _metres(image), np.s_[:: settings.depth_stride]
    z = whole[taken, taken].copy()
    if settings.drop_flying_pixels:
        z[(_flying(whole) | _flying(whole.T).T)[taken, taken]] = np.nan
    if settings.drop_speckles:  # one square would let two speckles vouch for each other
        for radius in image.speckle_radius, 2 * image.speckle_radius:
            z[_alone(whole, radius, settings.depth_stride)] = np.nan
    if settings.max_depth:
        z[z > np.float32(settings.max_depth)] = np.nan
    if image.is_distorted:
        x, y = undistorted_rays(image.camera, image.depths.shape)[:, taken, taken]
    else:
        rows, columns = (np.arange(side, dtype=np.float32)[taken] for side in image.depths.shape)
        centre_x, centre_y, scale_x, scale_y = np.array(image.pinhole, np.float32)
        x, y = (columns - centre_x) * scale_x, (rows[:, None] - centre_y) * scale_y
    return np.stack([x * z, y * z, z]).reshape(3, -1)


def _metres(image: DepthImage) -> HostArray:
    """NaN where there is no depth."""
    values = image.depths.astype(np.float32)
    return np.where(
        (values > 0) & (values < c.SATURATED), values * np.float32(image.metres), np.float32("nan")
    )


def _flying(z: HostArray) -> HostArray:
    """The pixels that lie well between those above and below."""
    flying, jump = np.zeros(z.shape, bool), z[1:-1] * np.float32(c.DEPTH_JUMP)
    up, down = z[:-2] - z[1:-1], z[2:] - z[1:-1]
    flying[1:-1] = ((up > jump) & (down < -jump)) | ((up < -jump) & (down > jump))
    return flying


def _alone(z: HostArray, radius: int, stride: int) -> tuple[HostArray, HostArray]:
    """Of every so many rows and columns, the pixels that match no depth on the square around them."""
    padded, taken = np.pad(z, radius, constant_values=np.nan), z[::stride, ::stride]
    has_partner = (
        np.abs(padded[radius:-radius:stride, : -2 * radius : stride] - taken) <= taken * c.SAME_DEPTH
    )
    rows, columns = np.nonzero(~has_partner & (taken > 0))
    for along in range(-radius, radius):
        depths, (row, column) = taken[rows, columns], (stride * at + radius for at in (rows, columns))
        steps = (-radius, along), (along, radius), (radius, -along), (-along, -radius)
        around = np.array([padded[row + down, column + right] for down, right in steps])
        is_alone = ~(np.abs(around - depths) <= depths * c.SAME_DEPTH).any(axis=0)
        rows, columns = rows[is_alone], columns[is_alone]
    return rows, columns
