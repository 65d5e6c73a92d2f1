"""The mapper, against plain NumPy, in ray-cast rooms and in a real one."""

import dataclasses

import numpy as np
import pytest
from support import data, drives, rigs, worlds
from support.worlds import box

from gpu_perception import CloudMerger, FrameError, LidarSegmenter, ObstacleMapper, Reading, SettingError

FREE, OCCUPIED, UNKNOWN = 0, 100, -1


def checked(device, *arguments, heights=None, **settings):
    """On the GPU, the map must be the CPU's in every bit."""
    found, on_cpu = (
        ObstacleMapper(device=one, **settings)(*arguments, heights=heights) for one in (device, "cpu")
    )
    np.testing.assert_equal(dataclasses.astuple(found), dataclasses.astuple(on_cpu))
    return found


def map_of(device, *readings, floor_height=0, preset="indoor", **settings):
    cloud = CloudMerger(device=device, ego_box=rigs.EGO_BOX)(readings)
    result = drives.stage(LidarSegmenter, preset, device, floor_height=floor_height)(cloud)
    return checked(
        device, cloud, result.labels, heights=result.heights, floor_height=floor_height, **settings
    )


def ray(scan, degrees):
    return scan.ranges[
        round((np.radians(degrees) - scan.angle_min) / scan.angle_increment) % len(scan.ranges)
    ]


@pytest.mark.parametrize("transform", [None, data.pose(3, -2, 1.7, 1, 2, 30)])
def test_the_scan_the_grid_and_the_points_are_those_of_plain_numpy(device, transform):
    scan = data.small_street()
    result = LidarSegmenter(device=device)(scan, transform=transform)
    found = checked(
        device,
        scan,
        result.labels,
        transform,
        heights=result.heights,
        map_range=30,
        resolution=0.2,
        min_drop=0,
    )
    points = scan[:, :3] if transform is None else data.moved(scan, transform)[:, :3]
    obstacles = points[result.obstacles & (result.heights >= 0.04) & (result.heights <= 2)]

    nearest, ranges = np.full(720, np.inf), np.hypot(*obstacles.T[:2])
    np.minimum.at(
        nearest, np.rint(np.degrees(np.arctan2(*obstacles.T[1::-1])) * 2 + 360).astype(int) % 720, ranges
    )
    assert np.nan_to_num(found.scan.ranges, nan=np.inf, posinf=np.inf) == pytest.approx(
        np.where(nearest < 30, nearest, np.inf), abs=1e-4
    )

    def cells_with(points):
        edges = [start + 0.2 * np.arange(301) for start in found.grid.origin[1::-1]]
        return np.histogram2d(points[:, 1], points[:, 0], edges)[0]

    occupied, has_ground = cells_with(obstacles) > 0, cells_with(points[result.ground]) > 0
    assert occupied.sum() > 100
    assert np.array_equal(found.grid.cells == OCCUPIED, occupied)
    assert np.array_equal(cells_with(found.points) > 0, occupied)
    assert (cells_with(found.ground) > has_ground).sum() <= 2  # on a cell's very edge
    assert (found.grid.cells[has_ground & ~occupied] == FREE).mean() > 0.95


RIGS = {
    "a lidar": lambda world: [rigs.lidar(world, data.pose(0.3, 0, 0.45), "64 beams")],
    "a high lidar": lambda world: [rigs.lidar(world, data.pose(0, 0, 0.9), "128 beams")],
    "a camera": lambda world: [rigs.depth_camera(world, data.pose(0.1, 0, 0.5, pitch=15))],
    "a laser and a camera": lambda world: [
        rigs.laser(world, data.pose(0.3, 0, 0.2)),
        rigs.depth_camera(world, data.pose(-0.2, 0, 0.9, pitch=25)),
    ],
}


@pytest.mark.parametrize("floor_height", [0, None])
@pytest.mark.parametrize("rig", RIGS)
@pytest.mark.long
def test_a_pallet_is_mapped_from_1_to_5_metres_and_the_robot_and_the_ceiling_never(device, rig, floor_height):
    for distance in np.arange(1, 5.1 if floor_height == 0 else 4.6, 0.5):
        found = map_of(
            device, *RIGS[rig]([*rigs.AISLE, *rigs.BODY, rigs.pallet(distance)]), floor_height=floor_height
        )
        ahead = found.scan.ranges[np.abs(found.scan.angles) < 0.3 / distance]
        assert distance - 0.15 < np.nanmin(ahead) < distance + 0.15, distance
        assert OCCUPIED in rigs.cells_at(
            found.grid, *np.meshgrid(distance + np.arange(-2, 4) / 20, np.arange(-6, 7) / 20)
        )
        x, y, z, _ = found.points[np.hypot(*found.points.T[:2]) < 6].T
        assert ((np.abs(y) > 1.05) | (np.abs(x - distance - 0.6) < 0.8))[z > 0].all(), distance
        assert found.points[:, 2].max() < 2.1
        assert rigs.cells_at(found.grid, distance - 0.3, 0) == FREE


def test_only_what_was_seen_is_free(device):
    found = map_of(
        device, rigs.depth_camera([worlds.FLOOR, box("crate", 3, 1, (0.4, 1, 1.8))], data.pose(z=1, pitch=20))
    )
    places = {
        (2, 0): FREE,
        (6, -2): FREE,
        (2.81, 1): OCCUPIED,
        (6, 2): UNKNOWN,
        (-2, 0): UNKNOWN,
        (10, -2): UNKNOWN,
    }
    assert {place: rigs.cells_at(found.grid, *place) for place in places} == places
    assert [ray(found.scan, angle) for angle in (20, -20, 180)] == pytest.approx(
        [2.95, np.inf, np.nan], abs=0.1, nan_ok=True
    )
    near_sighted = map_of(device, rigs.depth_camera([worlds.FLOOR], data.pose(z=0.6, pitch=55)))
    assert np.isnan(near_sighted.scan.ranges).all()


def test_floor_seen_over_a_pallet_is_free_but_not_floor_seen_under_a_trailer(device):
    world = [worlds.FLOOR, rigs.pallet(2), box("trailer", -4, 0, (4, 2, 2), 0.45)]
    found = map_of(device, rigs.lidar(world, data.pose(z=0.7), "128 beams"))
    beyond, under = (set(rigs.cells_at(found.grid, np.arange(4.3, 5.8, 0.05) * way, 0.1)) for way in (1, -1))
    assert (FREE in beyond, under) == (True, {UNKNOWN})
    assert not ((found.ground[:, 0] < -2.1) & (np.abs(found.ground[:, 1]) < 0.9)).any()


def test_the_floor_between_a_sparse_lidars_rays_is_free_but_a_blind_sector_is_not(device):
    points = worlds.cast(worlds.room(16, 16, 3), "64 beams", data.pose(z=1)).points
    points = points[np.abs(np.degrees(np.arctan2(points[:, 1], points[:, 0])) - 90) > 5]
    grid, around = map_of(device, Reading(points, data.pose(z=1))).grid, np.radians(np.arange(360))
    states = rigs.cells_at(grid, 7 * np.cos(around), 7 * np.sin(around))
    assert (set(states[86:95]), set(np.delete(states, np.s_[84:97]))) == ({UNKNOWN}, {FREE})


def test_each_sensor_clears_from_its_own_place(device):
    world = [*worlds.room(16, 16, 3), box("screen", 3, 0, (0.1, 1, 2.5))]
    left, right = (rigs.lidar(world, data.pose(0, y, 1)) for y in (1.5, -1.5))
    both, one = (map_of(device, *readings).grid for readings in ((left, right), (left,)))
    assert [rigs.cells_at(both, *place) for place in ((3.4, 0), (6, 0), (6, -1.5))] == [UNKNOWN, FREE, FREE]
    assert rigs.cells_at(one, 6, -1.5) == UNKNOWN


def stairs(edge):
    steps = [box("step", edge + 0.14 + 0.28 * i, 0, (0.28, 60, 3), -3.17 - 0.17 * i) for i in range(8)]
    return [box("floor", edge - 30, 0, (60, 60, 3), -3), *steps, box("floor", 30, 0, (60, 60, 1), -2.4)]


@pytest.mark.parametrize("edge", [1.5, 2, 3])
@pytest.mark.parametrize("rig", ["a lidar", "a high lidar", "a camera"])
def test_a_stair_head_is_an_obstacle(device, rig, edge):
    readings = RIGS[rig](stairs(edge))
    found = map_of(device, *readings)
    if rig == "a camera" and edge > 1.5:  # the stair's foot is beyond its reach
        assert rigs.cells_at(found.grid, edge + 0.3, 0) == UNKNOWN
        return
    for angle in -30, 0, 30:
        around = found.scan.ranges[np.abs(found.scan.angles - np.radians(angle)) < 0.05]
        assert np.nanmin(around) * np.cos(np.radians(angle)) == pytest.approx(edge, abs=0.2 * edge)
    assert rigs.cells_at(found.grid, edge + 1, 0) == UNKNOWN
    assert (found.ground[np.abs(found.ground[:, 1]) < found.ground[:, 0] / 2, 0] < edge + 0.05).all()
    assert not (map_of(device, *readings, min_drop=0).scan.ranges < edge + 0.3).any()


def test_nothing_is_free_towards_a_drop_in_the_blind_circle(device):
    found = map_of(device, *RIGS["a lidar"](stairs(0.7)))
    assert FREE not in rigs.cells_at(found.grid, np.arange(0.5, 4, 0.05), 0)
    assert np.nanmin(found.scan.ranges[350:370]) < 1.5


@pytest.mark.parametrize("rig", RIGS)
def test_a_ramp_and_a_flat_floor_are_no_drops(device, rig):
    ramp = box("ramp", 2 + 20, 0, (40, 60, 1), -1 - 20 / 12, pitch=np.degrees(np.arctan(1 / 12)))
    for world in [worlds.FLOOR], [box("floor", -28, 0, (60, 60, 1), -1), ramp]:
        plain, wary = (map_of(device, *RIGS[rig](world), min_drop=drop, map_range=6) for drop in (0, 0.1))
        assert np.array_equal(wary.points, plain.points)


def test_the_real_office_as_a_depth_image_and_as_its_cloud(device, assets):
    cloud, depth = (map_of(device, reading, floor_height=None) for reading in rigs.office(assets))
    assert np.array_equal(depth.grid.cells, cloud.grid.cells)
    assert depth.scan.ranges == pytest.approx(cloud.scan.ranges, abs=1e-4, nan_ok=True)
    points = data.moved(*data.read_room(assets, "office1")).reshape(480, 640, 3)
    pixels = {"desk": (390, 50), "chair": (400, 200), "boxes": (420, 530), "floor": (440, 330)}
    states = {
        name: rigs.cells_at(depth.grid, *np.nanmedian(points[row : row + 9, column : column + 9, :2], (0, 1)))
        for name, (row, column) in pixels.items()
    }
    assert states == dict.fromkeys(pixels, OCCUPIED) | {"floor": FREE}
    assert (rigs.cells_at(depth.grid, *np.meshgrid(np.arange(1, 4, 0.05), [-0.2, 0, 0.1])) == FREE).all()


def test_the_grid_follows_the_sensor_far_from_a_maps_origin(device):
    points, labels = np.array([[2.01, 0.01, 0.5]], "f4"), np.array([99])
    grid = checked(device, points, labels, data.pose(500_000, 4_000_000.02), heights=np.ones(1)).grid
    assert rigs.cells_at(grid, 500_002.01, 4_000_000.03) == OCCUPIED


@pytest.mark.parametrize("count", [0, 1, 31, 257, 300_001])
def test_any_number_of_wild_points_leaves_nothing_for_the_next_frame(device, count):
    rng, mapper = np.random.default_rng(count), ObstacleMapper(device=device)
    points, labels, heights = (
        rng.normal(0, 4, (count, 3)),
        rng.choice([49, 99, 999], count),
        rng.normal(size=count),
    )
    for values in points.ravel(), heights:
        values[::7] = rng.choice([np.nan, np.inf, -np.inf, 1e38, -1e38, 0], len(values[::7]))
    found = checked(device, points, labels, heights=heights, scan_rays=7)
    assert np.isfinite(found.points).all()
    for _ in range(2):
        np.testing.assert_equal(mapper(points, labels, heights=heights).points, found.points)
    empty = mapper(np.empty((0, 3)))
    assert (np.isnan(empty.scan.ranges).all(), (empty.grid.cells == UNKNOWN).all(), len(empty.points)) == (
        True,
        True,
        0,
    )


def test_without_heights_low_things_are_obstacles_and_the_ceiling_is_not(device):
    mapper = ObstacleMapper(device=device)
    found = mapper(np.array([[2, 0, -1], [3, 0, -1], [4, 0, 2.5]], "f4"), np.array([49, 99, 99]))
    assert (found.ground[:, 0].tolist(), found.points[:, 0].tolist()) == ([2], [3])
    assert "no field height" in mapper.warnings["heights"]
    with pytest.raises(FrameError, match="no field label"):
        mapper(np.ones((3, 3)))


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [({"map_range": 100}, "4000 cells"), ({"max_obstacle_height": 0}, "must be above")],
)
def test_settings_that_contradict_each_other_are_refused(settings, complaint):
    with pytest.raises(SettingError, match=complaint):
        ObstacleMapper(**settings)
