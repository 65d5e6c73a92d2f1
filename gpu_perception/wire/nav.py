"""nav_msgs/OccupancyGrid and Odometry."""

import math

import numpy as np

from ..core.errors import FrameError
from ..frames import Grid, Transform
from ..frames.odometry import OdometryState
from ..gpu.arrays import bytes_of
from .cdr import Bytes, Header, Reader, Writer


def encode_grid(header: Header, grid: Grid) -> Bytes:
    writer, (height, width) = Writer(), grid.cells.shape
    writer.header(header)
    writer.put("iIfII", header.sec, header.nanosec, grid.resolution, width, height)
    writer.put("7d", *grid.origin, 0, 0, 0, 1)
    writer.blob(bytes_of(grid.cells), padding=0)
    return writer.finish()


def encode_odometry(header: Header, state: OdometryState) -> Bytes:
    writer, pose = Writer(), Transform.of(state.pose)
    writer.header(header)
    writer.text(state.child_frame)
    writer.put("43d", *pose.translation.tolist(), *pose.quaternion, *state.pose_covariance.ravel().tolist())
    writer.put("42d", *state.twist.tolist(), *state.twist_covariance.ravel().tolist())
    return writer.finish()


def decode_odometry(message: Bytes) -> tuple[Header, OdometryState]:
    reader = Reader(message)
    header, child_frame = reader.header(), reader.text().lstrip("/")
    position, quaternion, of_pose, twist, of_twist = map(reader.doubles, (3, 4, 36, 6, 36))
    if not (math.isfinite(sum(position + twist)) and abs(math.hypot(*quaternion) - 1) < 0.005):
        raise FrameError("an odometry's pose and twist must be finite, and its quaternion of length 1")
    pose = Transform.from_quaternion(position, quaternion).matrix
    covariances = np.reshape([of_pose, of_twist], (2, 6, 6))
    return header, OdometryState(child_frame, pose, np.array(twist), *covariances)
