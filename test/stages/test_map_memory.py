"""What the map remembers and forgets, on a robot that drives through ray-cast worlds and on real drives."""

import dataclasses

import numpy as np
import pytest
from scipy.spatial import cKDTree
from support import drives, rigs, worlds
from support.data import pose
from support.mapping import Robot, camera, drive, glossy, laser, lidar
from support.worlds import box

from gpu_perception import CloudMerger, LidarSegmenter, ObstacleMapper, Reading
from gpu_perception.frames import Transform

pytestmark = pytest.mark.long

FREE = 0
ROOM = worlds.room(12, 8, 2.6)
RIGS = {
    "16 beams": [lidar("16 beams", z=0.6)],
    "dome": [lidar("non-repeating dome", z=0.4, pitch=10)],
    "camera": [camera(x=0.3, z=0.9, pitch=20)],
}
LOW_BOX, AROUND_IT = box("box", 1.15, 0, (0.3, 0.4, 0.12)), (0.9, 1.4, -0.3, 0.3)


def up_to(end, speed=1.5, start=-3):
    return lambda time: pose(min(start + speed * time, end))


def once_seen(counts):
    return counts[np.flatnonzero(counts)[0] :]


@pytest.mark.parametrize("rig", RIGS)
def test_a_box_5_cm_high_stays_once_it_is_too_near_to_be_seen(device, rig):
    maps = drive(
        device, [*ROOM, box("book", 1.15, 0, (0.3, 0.4, 0.05))], RIGS[rig], 2, up_to(0.4, start=-2.2)
    )
    assert min(once_seen([one.marks(*AROUND_IT) for one in maps])) > 0
    assert maps[-1].ahead(10) == pytest.approx(0.6, abs=0.08)
    assert maps[-1].marks(-5, 0.85, -3, 3) == 0


def test_a_thin_table_stays_while_the_beams_pass_over_and_under_it(device):
    world = [*ROOM, box("table", 1.5, 0, (1, 3, 0.03), 0.72)]
    maps = drive(device, world, RIGS["16 beams"], 2.4, up_to(0.5))
    assert min(once_seen([one.marks(0.9, 1.15, -0.4, 0.4) for one in maps])) > 20


@pytest.mark.parametrize(("rig", "speed"), [("16 beams", 0.6), ("dome", 1.2), ("camera", 1.2)])
@pytest.mark.parametrize("world", [ROOM, [worlds.FLOOR]], ids=["indoors", "against the sky"])
def test_a_passer_by_leaves_no_trail(device, rig, speed, world):
    def scene(time):
        return [*world, *worlds.person(2.5, speed * time - 0.8, 90)]

    maps = drive(device, scene, RIGS[rig], 1.6, lambda time: pose(0.4 * time))
    assert maps[0].marks(2, 3, -1.2, -0.4) > 20
    assert maps[-1].marks(2, 3, -1.2, speed - 1) == 0  # where they were up to half a second ago


def test_a_laser_clears_with_the_rays_that_hit_nothing(device):
    def scene(time):
        return [worlds.FLOOR, *worlds.person(2, 0) * (time < 0.25)]

    maps = drive(device, scene, [laser(rays=360, x=0.3, z=0.2)], 0.6, lambda time: pose(time, yaw=10 * time))
    assert (maps[2].marks(1, 3, -1, 1) > 0, maps[-1].marks(1, 3, -1, 1)) == (True, 0)
    assert np.isposinf(maps[-1].ahead(60)).all()


def test_unseen_feet_go_with_their_owner_and_a_box_that_was_there_before_stays(device):
    def scene(time):
        return [*ROOM, LOW_BOX, *worlds.person(1.55, 1.2 * max(time - 2.2, 0), 90) * (time > 1.25)]

    maps = drive(device, scene, RIGS["16 beams"], 3.4, up_to(0.2, start=-2.5))
    assert maps[20].marks(1.4, 1.8, -0.3, 0.3) > 0
    assert maps[-1].marks(1.4, 1.8, -0.3, 0.3) == 0
    assert maps[-1].marks(0.9, 1.28, -0.3, 0.3) >= maps[20].marks(0.9, 1.28, -0.3, 0.3) > 20


def test_what_the_camera_turns_away_from_stays_and_so_does_the_free_floor(device):
    def path(time):
        return pose(yaw=min(150 * time, 180))

    first, *_, last = drive(device, [*ROOM, box("bin", 2, 0, (0.3, 0.3, 0.6))], RIGS["camera"], 1.4, path)
    assert last.marks(1.7, 2.3, -0.3, 0.3) >= first.marks(1.7, 2.3, -0.3, 0.3)
    assert set(last.states(1, 1.6, -0.3, 0.3)) == {FREE}
    assert last.scan.ranges[0] == pytest.approx(1.85, abs=0.1)


@pytest.mark.parametrize("rig", RIGS)
@pytest.mark.parametrize("depth", [0.17, 1.2])
def test_the_edge_of_a_step_or_a_dock_stays_up_to_the_bumper(device, rig, depth):
    world = [box("floor", -8, 0, (20, 40, 2), -2), box("yard", 0, 0, (200, 200, 1), -1 - depth)]
    last = drive(device, world, RIGS[rig], 2.2, up_to(1.3, start=-1.8))[-1]
    assert last.ahead(10) == pytest.approx(0.7, abs=0.2)
    assert last.marks(-3, 1.7, -1, 1) == 0


def test_a_floor_that_goes_away_is_a_drop_at_once(device):
    def scene(time):
        lift = [box("lift", 3, 0, (2, 40, 0.2), -0.2)] * (time < 0.25)
        return [box("floor", -8, 0, (20, 40, 2), -2), box("pit", 0, 0, (200, 200, 1), -1.6), *lift]

    maps = drive(device, scene, RIGS["camera"], 0.4)
    assert (maps[2].ahead().min() > 3.5, maps[3].ahead().max()) == (True, pytest.approx(2, abs=0.15))


@pytest.mark.parametrize("rig", ["16 beams", "camera"])
@pytest.mark.parametrize("grades", [(0, 1 / 12), (1 / 12, -1 / 12)], ids=["a ramp", "a crest"])
def test_slopes_are_no_obstacles_from_any_place_on_them(device, rig, grades):
    world = [
        worlds.Box("slope", (30, 60, 1), pose(pitch=-np.degrees(np.arctan(grade))) @ pose(15 * way, z=-1))
        for way, grade in zip((-1, 1), grades, strict=True)
    ]

    def path(time):
        x = 2 * time - 2.5
        rear, front = (at * grades[at > 0] for at in (x - 0.3, x + 0.3))
        return pose(x, z=(rear + front) / 2, pitch=-np.degrees(np.arctan((front - rear) / 0.6)))

    maps = drive(device, world, RIGS[rig], 1.6, path)
    assert max(one.marks(-3, one.pose[0, 3] + 3, -0.6, 0.6) for one in maps) == 0


@pytest.mark.parametrize("rig", RIGS)
@pytest.mark.parametrize(
    ("share", "patch"), [(0.3, (-99, 99, 99)), (1, (1, 2, 1))], ids=["gloss", "a puddle"]
)
def test_a_floor_that_mirrors_is_no_drop(device, rig, share, patch):
    maps = drive(device, ROOM, [glossy(RIGS[rig][0], share, patch)], 1, up_to(1, start=-1))
    assert maps[-1].marks(-5, 5, -1, 1) == 0


def test_without_base_footprint_the_floor_that_was_seen_earlier_tells_a_table(device):
    world = [*ROOM, box("table", 2.2, 0, (3.4, 6, 0.05), 0.7)]
    sensors, path = [camera(z=1.2, pitch=35)], lambda time: pose(yaw=180 * (time < 0.25))
    last = drive(device, world, sensors, 0.5, path, target_frame="base_link")[-1]
    assert last.ahead(20).max() < 0.8


def test_depth_speckles_are_no_obstacles_and_a_thin_pole_is_one(device):
    def speckled(world, robot, frame):
        reading, rng = RIGS["camera"][0](world, robot, frame), np.random.default_rng(frame)
        for row, column in rng.integers(0, (120, 420), (15, 2)):
            reading.data[row : row + 3, column : column + 3] = rng.integers(500, 1200)
        return reading

    maps = drive(device, [*ROOM, box("pole", 2.5, 0, (0.015, 0.015, 1))], [speckled], 0.5)
    assert {(one.marks(0, 2.2, -2, 2), one.marks(2.4, 2.6, -0.1, 0.1) > 0) for one in maps} == {(0, True)}


def labelled(device, world, at):
    cloud = CloudMerger(device=device)(
        [Reading(rigs.lidar(world, at @ pose(z=0.6), "16 beams").data, pose(z=0.6))]
    )
    result = LidarSegmenter(device=device, floor_height=0)(cloud)
    return {"points": cloud, "labels": result.labels, "heights": result.heights, "transform": at}


@pytest.mark.parametrize(
    ("change", "time", "stays"),
    [
        (lambda mapper: None, 1e6, True),
        (lambda mapper: mapper.update(clear_range=2), 11, True),
        (lambda mapper: mapper.update(resolution=0.1), 11, False),
        (ObstacleMapper.reset, 11, False),
        (lambda mapper: None, 9, False),
    ],
    ids=["a long wait", "another setting", "another grid", "reset", "a jump back in time"],
)
def test_what_makes_it_forget(device, change, time, stays):
    mapper, far = ObstacleMapper(device=device), pose(500_000, 4_000_000, 300)
    for at, seconds in (pose(-1.2), 10), (pose(0.3), time):
        found = mapper(**labelled(device, [*ROOM, LOW_BOX], at) | {"transform": far @ at}, time=seconds)
        if seconds == 10:
            change(mapper)
    assert found.scan.ranges[360] == pytest.approx(0.7 if stays else 5.7, abs=0.12)


def test_a_frame_whose_z_is_not_up_is_named(device):
    mapper = ObstacleMapper(device=device)
    mapper(**labelled(device, ROOM, pose()) | {"transform": rigs.OPTICAL}, time=0)
    assert "nothing is remembered" in mapper.warnings["tilt"]


def test_both_devices_remember_the_same_in_every_bit(device):
    """Stairs, gloss, a walker and open rays, from a robot that turns and tilts."""
    if device == "cpu":
        pytest.skip("there is nothing to compare with")
    floors = [box("floor", -4, 0, (12, 9, 2), -2), box("landing", 5, 0, (6, 9, 1), -1.5)]
    sensors = [glossy(RIGS["16 beams"][0], 0.2), laser(x=0.3, z=0.2), *RIGS["camera"], *RIGS["dome"]]

    def scene(time):
        return [*floors, *ROOM[2:5], LOW_BOX, *worlds.person(0, 2 - time), *worlds.table(-2, -2)]

    def path(time):
        return pose(time - 2, -0.3 * time, 0.02 * time, np.sin(5 * time), np.sin(3 * time), 25 * time)

    for settings in {}, {"target_frame": "base_link", "resolution": 0.13, "scan_rays": 100}:
        ours, plain = (drive(one, scene, sensors, 2.5, path, **settings) for one in (device, "cpu"))
        np.testing.assert_equal(ours, plain)


def test_wild_points_give_the_same_on_both_devices_and_nothing_that_is_not_finite(device):
    rng, mappers = (
        np.random.default_rng(0),
        [ObstacleMapper(device=one, map_range=4) for one in (device, "cpu")],
    )
    for time, count in enumerate([30_001, 0, 1, 257, 30_001]):
        points, heights, labels = (
            rng.normal(0, 2, (count, 3)),
            rng.normal(size=count),
            rng.choice([49, 99], count),
        )
        for values in points.ravel(), heights:
            values[::7] = rng.choice([np.nan, np.inf, -np.inf, 1e38, -1e38, 0], len(values[::7]))
        at = pose(*rng.normal(0, (1, 1, 0.1, 5, 5, 90))) @ pose(1e7 * (time == 3))
        found, expected = (
            one(points, labels, at, heights=heights, time=time, open_rays=9 * points[:50]) for one in mappers
        )
        np.testing.assert_equal(dataclasses.astuple(found), dataclasses.astuple(expected))
        assert np.isfinite(found.points).all()


def test_a_real_drive_leaves_its_lane_free_and_its_parked_cars_occupied(device, assets):
    """Given only the car's shape. The cyclist ahead and the van leave no trail."""
    tools, folder = drives.scorer(assets), assets / "data/drives/kitti_0000"
    frames = tools["read_drive"](folder)["frames"][
        0 if device == "cuda" else 105 : 154 if device == "cuda" else 135
    ]
    settings = {"target_frame": "lidar", "fixed_frame": "", "scan_matching": True}
    robot = Robot(device, ego_box=(-2, -1.3, -2, 2.8, 1.3, 0.5), **settings)
    blocked, trails, parked = [], [], []
    for now, frame in enumerate(frames):
        points = tools["read_scan"](folder / frame["scan"])
        found = robot.map([Reading(points, np.eye(4))], frame["stamp"], np.eye(4)).points[:, :3]

        def within(label, margin, places=found):
            return tools["inside"](
                places * [1, 1, 0] + [0, 0, label["box"][2]], np.array(label["box"]), margin
            )

        parked += [
            within(one, 0.1).sum()
            for one in frame["objects"]
            if one["class"] == "car" and tools["speed"](one) < 0.5 and np.hypot(*one["box"][:2]) < 10
        ]
        others = found[~np.any([within(one, 0.4) for one in frame["objects"]], axis=0)]
        seen_from = [Transform.of(np.linalg.inv(one["pose"]) @ frame["pose"]).apply(others) for one in frames]
        blocked.append(
            any((np.abs(places[:, :2]) < (1, 0.8)).all(axis=1).any() for places in seen_from[now:])
        )
        is_unseen = cKDTree(points[:, :3]).query(others)[0] > 0.3
        present = {one["id"] for one in frame["objects"]}  # KITTI labels only what its camera sees
        for before in range(max(now - 20, 0), now - 4):
            movers = (
                one for one in frames[before]["objects"] if tools["speed"](one) > 1 and one["id"] in present
            )
            trails += [(within(one, -0.05, seen_from[before]) & is_unseen).sum() for one in movers]
    assert np.mean(blocked) <= 0.01
    assert np.mean(trails) < 0.5
    assert min(parked) > 100
