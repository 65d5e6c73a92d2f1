"""A robot that drives through a ray-cast world, with the wiring's steps up to the mapper."""

from typing import NamedTuple

import numpy as np

from gpu_perception import LaserScan, Reading
from gpu_perception.core.settings import Values
from gpu_perception.frames import Grid, Transform, as_cloud
from gpu_perception.frames.transform_tree import Link
from gpu_perception.pipelines import Matcher, Parts, chain
from gpu_perception.pipelines.gatherer import Gathering
from gpu_perception.pipelines.steps import Request, running
from gpu_perception.pipelines.wiring import MAPPER
from gpu_perception.wire import Header

from . import rigs, worlds
from .data import pose


def lidar(kind, **mount):
    """A sensor is a function of the world, the robot's pose and the frame's number."""

    def read(world, robot, frame):
        return Reading(
            worlds.cast(world, kind, robot @ pose(**mount), frame, repeats=False).points, pose(**mount)
        )

    return read


def camera(**mount):
    def read(world, robot, frame):
        return rigs.depth_camera(world, robot @ pose(**mount), seed=frame)._replace(
            mount=pose(**mount) @ rigs.OPTICAL
        )

    return read


def laser(rays=720, **mount):
    return lambda world, robot, _: rigs.laser(world, robot @ pose(**mount), rays)._replace(
        mount=pose(**mount)
    )


class Map(NamedTuple):
    scan: LaserScan
    grid: Grid
    points: np.ndarray
    pose: np.ndarray
    """The robot's."""

    def states(self, x0, x1, y0, y1):
        """Of the cells in a rectangle of the world."""
        rows, columns = (np.indices(self.grid.cells.shape).reshape(2, -1) + 0.5) * self.grid.resolution
        places = np.column_stack([columns, rows, 0 * rows]) + self.grid.origin
        return self.grid.cells.ravel()[self._within(places, x0, x1, y0, y1)]

    def marks(self, *rectangle):
        """The occupied cells and the points there, together."""
        return int((self.states(*rectangle) == 100).sum() + self._within(self.points, *rectangle).sum())

    def ahead(self, degrees=2):
        return self.scan.ranges[np.abs(self.scan.angles) < np.radians(degrees)]

    def _within(self, places, x0, x1, y0, y1):
        x, y, _ = Transform.of(self.pose).apply(places[:, :3]).T
        return (x > x0) & (x < x1) & (y > y0) & (y < y1)


class Robot:
    """By default it goes by perfect odometry, which spares the time of matching scans."""

    def __init__(self, device, sensors=1, **settings):
        self._names = tuple(f"sensor{number}" for number in range(sensors))
        defaults = {"target_frame": "base_footprint", "fixed_frame": "odom", "scan_matching": False}
        values = Values(
            defaults | {"device": device, "inputs": self._names, "ego_box": rigs.EGO_BOX} | settings
        )
        steps = running([*MAPPER.upstream, MAPPER], Request(lambda _: values, {"map": True}))
        self.pipeline = chain.set_up(steps, Parts(values))
        self._base, self._matcher = values.raw["target_frame"], Matcher(live=False, kept=1)

    def map(self, readings, time, at):
        """None while the map pauses."""
        self._link("odom", self._base, at)
        frames = {}
        for name, reading in zip(self._names, readings, strict=True):
            if reading:
                header, data = Header.at(round((100 + time) * 1e9), name), reading.data
                self._link(self._base, name, reading.mount)
                if reading.camera:
                    self._matcher.add_camera(name, (header, reading.camera))
                frames[name] = (
                    header,
                    data if reading.camera or isinstance(data, LaserScan) else as_cloud(data),
                )
        stamped = next(iter(frames.values()))[0], Gathering(frames, {})
        outputs = self.pipeline.process(self._matcher.match(stamped, (), lambda _: True))
        if not outputs:
            return None
        scan, grid, points = (outputs[name].value() for name in ("scan", "grid", "points"))
        return Map(scan, grid, points.data.view("f4").reshape(-1, 4), at)

    def _link(self, parent, child, matrix):
        transform = Transform.of(np.asarray(matrix))
        link = Link(0, parent, child, tuple(transform.translation.tolist()), transform.quaternion)
        self._matcher.add_links([link], static=True)


def drive(device, world, sensors, seconds, path=lambda _: pose(), rate=10, **settings):
    """The maps. The world may be a function of the time, as the path is."""
    robot, maps = Robot(device, len(sensors), **{"map_range": 6.5} | settings), []
    for frame in range(round(seconds * rate)):
        time = frame / rate
        now = world(time) if callable(world) else world
        maps.append(robot.map([read(now, path(time), frame) for read in sensors], time, path(time)))
    return maps


def glossy(read, share, patch=(-99, 99, 99)):
    """On a floor that mirrors a share of the rays, from one x to another and so far to each side."""

    def read_mirrored(world, robot, frame):
        reading = read(world, robot, frame)
        at, points = Transform.of(robot @ reading.mount), reading.data.astype(float)
        if reading.camera:
            rows, columns = np.indices(points.shape).reshape(2, -1)
            rays = np.linalg.inv(np.reshape(reading.camera.k, (3, 3))) @ [columns, rows, np.ones_like(rows)]
            points = (rays * points.ravel() / 1000).T
        x, y, z = at.apply(points).T
        chosen = (np.abs(z) < 0.04) & (x > patch[0]) & (x < patch[1]) & (np.abs(y) < patch[2])
        chosen &= np.random.default_rng([frame, 1]).random(len(x)) < share
        rays = at.rotation @ points[chosen].T
        to_floor = -at.translation[2] / rays[2]
        starts = at.translation[:, None] + 0.9999 * to_floor * rays
        onwards = worlds.trace(world, starts, rays * [[1], [1], [-1]])[0]
        points[chosen] *= np.nan_to_num(to_floor + onwards, posinf=0)[:, None]
        if not reading.camera:
            return reading._replace(data=points.astype(np.float32))
        depths = np.where(points[:, 2] < 10, 1000 * points[:, 2], 0)
        return reading._replace(data=depths.astype(np.uint16).reshape(reading.data.shape))

    return read_mirrored
