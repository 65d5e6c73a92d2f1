"""Draws what the nodes publish, as the command's --video does."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from sensor_msgs_py.point_cloud2 import read_points

from ..drawing import CameraShot, Film, Snapshot, Thing
from ..frames import Grid, Transform
from ..gpu.arrays import HostArray
from ..gpu.stage import LidarSettings
from ..io.pictures import VideoWriter

SCAN_TOPICS = "lidar/points", "lidar/detections", "lidar/tracks"
PICTURE_TOPICS = "object_detector/image", "pose_detector/image"
_FPS = 10


class DemoVideo:
    def __init__(self, path: Path, cameras: int) -> None:
        self.path, self._film = path, Film(cameras)
        self._writer: VideoWriter | None = None
        self.last_picture: HostArray | None = None

    def add(self, cloud: Any, objects: Any, tracks: Any, grid: Any, odometry: Any, images: list[Any]) -> None:
        """The first three are of one scan. The others are the latest, and may be missing."""
        points = read_points(cloud).ravel()
        owners = np.where(np.isin(points["label"], LidarSettings().ground_labels), -2, points["cluster"])
        velocities = {str(track["id"]): (track["vx"], track["vy"]) for track in read_points(tracks)}
        frame = Snapshot(
            cloud.header.stamp.sec + cloud.header.stamp.nanosec / 1e9,
            np.column_stack([points[axis] for axis in "xyz"]),
            owners,
            [_thing(one, velocities.get(one.id, (0, 0))) for one in objects.detections],
            _grid(grid) if grid else None,
            _pose(odometry.pose.pose) if odometry else None,
            [CameraShot(pixels(image)) for image in images if image],
        )
        self.last_picture = picture = self._film.draw(frame)
        self._writer = self._writer or VideoWriter(self.path, _FPS, *picture.shape[1::-1])
        self._writer.write(picture)

    def close(self) -> None:
        if self._writer:
            self._writer.close()


def pixels(image: Any) -> HostArray:
    return np.asarray(image.data).reshape(image.height, image.width, -1)


def _thing(detection: Any, velocity: tuple[float, float]) -> Thing:
    centre, size, turn = (
        detection.bbox.center.position,
        detection.bbox.size,
        detection.bbox.center.orientation,
    )
    box = centre.x, centre.y, centre.z, size.x, size.y, size.z, 2 * math.atan2(turn.z, turn.w)
    return Thing(box, detection.results[0].hypothesis.class_id, velocity)


def _grid(message: Any) -> Grid:
    info, corner = message.info, message.info.origin.position
    cells = np.asarray(message.data, np.int8).reshape(info.height, info.width)
    return Grid(cells, info.resolution, (corner.x, corner.y, corner.z))


def _pose(pose: Any) -> HostArray:
    place, turn = pose.position, pose.orientation
    return Transform.from_quaternion((place.x, place.y, place.z), (turn.x, turn.y, turn.z, turn.w)).matrix
