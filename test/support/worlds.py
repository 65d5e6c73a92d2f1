"""Rooms, car parks and yards made of boxes, ray-cast for many kinds of range sensor. The floor is z = 0."""

from typing import NamedTuple

import numpy as np

from .data import pose


class Box(NamedTuple):
    name: str
    size: tuple[float, float, float]
    place: np.ndarray
    """The pose of the middle of its underside."""


class View(NamedTuple):
    points: np.ndarray
    """In the sensor's frame."""
    names: np.ndarray
    """Of what each point lies on."""
    heights: np.ndarray
    """Each point's z in the world."""


def box(name, x, y, size, lift=0, **angles):
    return Box(name, size, pose(x, y, lift, **angles))


FLOOR = box("floor", 0, 0, (400, 400, 1), -1)


def person(x, y, yaw=0, height=1.75):
    """Two legs and a body."""
    across = 0.11 * np.array([-np.sin(np.radians(yaw)), np.cos(np.radians(yaw))])
    legs = [box("person", *((x, y) + side * across), (0.16, 0.14, height / 2), yaw=yaw) for side in (-1, 1)]
    return [*legs, box("person", x, y, (0.25, 0.45, height / 2), height / 2, yaw=yaw)]


def table(x, y, length=1.6, width=0.8, height=0.74):
    corners = [(x + i * length / 2.2, y + j * width / 2.2) for i in (-1, 1) for j in (-1, 1)]
    legs = [box("table", *corner, (0.05, 0.05, height)) for corner in corners]
    return [*legs, box("table", x, y, (length, width, 0.03), height)]


def room(length, width, height, x=0, y=0):
    return [
        FLOOR,
        box("ceiling", x, y, (length, width, 0.3), height),
        *(box("wall", x + side * (length + 1) / 2, y, (1, width, height)) for side in (-1, 1)),
        *(box("wall", x, y + side * (width + 1) / 2, (length, 1, height)) for side in (-1, 1)),
    ]


def office():
    """A furnished room of 12 by 8 m."""
    things = [box("cabinet", -1.5, 3.7, (1, 0.6, 1.9)), box("pillar", 3.2, -2.2, (0.4, 0.4, 2.6))]
    return [
        *room(12, 8, 2.6),
        *table(2.7, 1.9),
        *table(-3.3, -2.6),
        *things,
        box("crate", 0.8, -3, (0.6, 0.5, 0.9)),
    ]


def street(length=160, seed=0):
    """Houses, parked cars and poles on both sides of the x axis."""
    rng, world = np.random.default_rng(seed), [box("floor", length / 2, 0, (length + 400, 400, 1), -1)]
    for side in -1, 1:
        for x in np.arange(-40, length, 20.0):
            house = rng.uniform((9, 6, 5), (16, 10, 12))
            world.append(box("house", x, side * rng.uniform(14, 19), house, yaw=rng.uniform(-12, 12)))
            world.append(box("car", x + rng.uniform(0, 10), side * 5, (4.4, 1.8, 1.3), 0.2))
            world.append(box("pole", x + rng.uniform(10, 20), side * 7, (0.3, 0.3, 6)))
    return world


def _directions(elevations, bearings):
    up, around = np.broadcast_arrays(np.radians(elevations), np.radians(bearings))
    return np.stack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)], -1).reshape(-1, 3)


def _spinning(lowest, highest, beams, columns):
    return _directions(
        np.linspace(lowest, highest, beams)[:, None], (np.arange(columns) + 0.3) * 360 / columns
    )


def _scattered(lowest, highest, half_width, count, seed=0):
    rng = np.random.default_rng(seed)
    return _directions(rng.uniform(lowest, highest, count), rng.uniform(-half_width, half_width, count))


def _pinhole(columns, rows, focal_length):
    left, up = np.meshgrid(np.arange(columns) - columns / 2, np.arange(rows) - rows / 2)
    rays = np.stack([np.full_like(left, focal_length), left, up], -1).reshape(-1, 3)
    return rays / np.linalg.norm(rays, axis=1, keepdims=True)


_NON_REPEATING = {"non-repeating dome": (-7, 52, 180, 20_000), "non-repeating wedge": (-38, 38, 35, 24_000)}
SENSORS = {
    "16 beams": _spinning(-15, 15, 16, 1200),
    "32 beams": _spinning(-30.7, 10.7, 32, 900),
    "64 beams": _spinning(-22.5, 22.5, 64, 512),
    "128 beams": _spinning(-45, 45, 128, 512),
    "dome": _spinning(-7, 52, 40, 500),
    **{name: _scattered(*pattern) for name, pattern in _NON_REPEATING.items()},
    "depth camera": _pinhole(212, 120, 107),
}
"""The rays of each, with x forward and z up."""


def trace(world, origins, rays):
    """How many times its length each of (3, n) rays goes, and to which box. They may share one origin."""
    ranges, hits = np.full(rays.shape[1], np.inf), np.zeros(rays.shape[1], int)
    for number, (_, size, place) in enumerate(world):
        turn, size = place[:3, :3].T, np.array(size)[:, None]
        low = -size * [[0.5], [0.5], [0]] - turn @ (origins - place[:3, 3:])
        with np.errstate(divide="ignore", invalid="ignore"):
            inverse = 1 / (turn @ rays)
            near, far = low * inverse, (low + size) * inverse
        enter, leave = np.minimum(near, far).max(axis=0), np.maximum(near, far).min(axis=0)
        first = (enter > 0) & (enter <= leave) & (enter < ranges)
        ranges[first], hits[first] = enter[first], number
    return ranges, hits


def cast(world, sensor, mount, seed=0, noise=0.01, repeats=True):
    rays, reach = SENSORS[sensor], 10 if sensor == "depth camera" else 80
    if sensor in _NON_REPEATING and not repeats:
        rays = _scattered(*_NON_REPEATING[sensor], seed)
    ranges, hits = trace(world, mount[:3, 3:], mount[:3, :3] @ rays.T)
    seen = ranges < reach
    points = rays[seen] * (ranges[seen] + np.random.default_rng(seed).normal(0, noise, seen.sum()))[:, None]
    names = np.array([one.name for one in world])[hits[seen]]
    return View(points.astype(np.float32), names, points @ mount[2, :3] + mount[2, 3])


def random_scene(seed):
    """A world with people in it, a sensor, its mount, and whether the mount is known as a transform."""
    rng = np.random.default_rng(seed)
    kind, sensor = rng.choice(["room", "deck", "yard"]), rng.choice(list(SENSORS))
    length, width = rng.uniform(4, 16, 2) if kind == "room" else rng.uniform(20, 70, 2)
    centre, headroom = rng.uniform(-0.3, 0.3, 2) * (length, width), rng.uniform(2.1, 4)

    def spot(clearance):
        places = centre + rng.uniform(-0.45, 0.45, (50, 2)) * (length, width)
        distances = np.linalg.norm(places, axis=1)
        return places[np.argmax(distances > min(clearance, 0.99 * distances.max()))]

    world = [FLOOR] if kind == "yard" else room(length, width, headroom, *centre)
    for _ in range(rng.integers(0, 8)):
        if kind == "room":
            world += table(*spot(1.3), *rng.uniform((0.8, 0.6, 0.4), (2, 1.2, 1)))
        else:
            world.append(box("car", *spot(3), (4.4, 1.8, 1.3), 0.2, yaw=rng.uniform(0, 180)))
            world.append(box("branch", *spot(0), rng.uniform((1, 1, 0.2), (8, 8, 1)), rng.uniform(2.1, 4)))
        world.append(box("crate", *spot(1.3), rng.uniform(0.35, 1.2, 3), yaw=rng.uniform(0, 90)))
    for _ in range(rng.integers(2, 9)):
        world += person(*spot(0.7) * rng.choice([0.4, 1]), rng.uniform(0, 180), rng.uniform(1.1, 1.95))

    known = rng.random() < 0.5
    roll, pitch = rng.uniform(-1, 1, 2) * ((15, 35) if known else 6)
    roll += 180 * (known and rng.random() < 0.2)
    mount = pose(0, 0, rng.uniform(0.15, 2), roll, pitch, rng.uniform(0, 360))
    return world, sensor, mount, known
