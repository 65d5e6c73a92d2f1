"""Odometry, against ray-cast truth and real drives."""

import bz2
import functools

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support import data, drives, rigs, worlds
from support.data import pose
from support.worlds import box

from gpu_perception import CloudMerger, FrameError, LaserScan, LidarOdometry
from gpu_perception.frames import Transform, twist
from gpu_perception.lidar.odometry.constants import ENOUGH_PATCHES, KEYFRAMES, MOST_PATCHES

pytestmark = pytest.mark.long  # the command's tests run the same code on shorter drives

OFFICE, STREET = worlds.office(), worlds.street()
CORRIDOR = [worlds.FLOOR, *(box("wall", 0, y, (300, 0.2, 2.6)) for y in (-1.3, 1.3))]


def scan_of(world, sensor, mount, seed=0):
    if sensor == "laser":
        return rigs.laser(world, mount).data.to_cloud()
    return worlds.cast(world, sensor, mount, seed, repeats=False).points


def follow(device, world, sensor, path, seconds, rate=10, prior=lambda time: None):
    """The results, and the true poses. Both start at the first prior, or else at the origin."""
    odometry, times = LidarOdometry(device=device), np.arange(round(seconds * rate)) / rate
    world_at = world if callable(world) else lambda time: world
    results = [odometry(scan_of(world_at(t), sensor, path(t), n), t, prior(t)) for n, t in enumerate(times)]
    return results, [results[0].pose @ np.linalg.inv(path(0)) @ path(t) for t in times]


def apart(one, other):
    """In metres and degrees."""
    between = np.linalg.inv(one) @ other
    return np.linalg.norm(between[:3, 3]), np.degrees(Rotation.from_matrix(between[:3, :3]).magnitude())


def worst(results, truths):
    return np.max([apart(result.pose, truth) for result, truth in zip(results, truths, strict=True)], axis=0)


def strolling(time, z=0.6):
    return pose(0.8 * time - 2, 0.3 * np.sin(time), z, yaw=25 * time)


@pytest.mark.parametrize("sensor", ["16 beams", "64 beams", "non-repeating dome", "depth camera", "laser"])
def test_any_sensor_finds_its_way_through_a_room(device, sensor):
    results, truths = follow(device, OFFICE, sensor, strolling, 2)
    assert (worst(results, truths) < (0.03, 0.3)).all()
    assert [(one.lost, one.continuous) for one in results[1:]] == [(False, True)] * 19
    true_twist = twist.log(np.linalg.inv(truths[-2]) @ truths[-1]) * 10
    assert results[-1].twist == pytest.approx(true_twist, abs=0.1)


@pytest.mark.parametrize(("speed", "rate"), [(30, 10), (-15, 5), (10, 50)])
def test_a_recording_may_start_at_speed(device, speed, rate):
    path = lambda time: pose(40 + speed * time, 0, 1.8, pitch=np.sin(5 * time), yaw=2 * time)  # noqa: E731
    assert (worst(*follow(device, STREET, "64 beams", path, 10 / rate, rate)) < (0.05, 0.1)).all()


def test_after_a_pause_the_robot_may_be_at_speed(device):
    odometry = LidarOdometry(device=device)
    for time, x in (0, 40), (0.1, 40), (60, 40), (60.1, 40.4), (60.2, 40.8):
        found = odometry(scan_of(STREET, "32 beams", pose(x, 0, 1.8)), time, pose(x, 0, 1.8))
        assert found.continuous or not time
    assert found.twist[0] == pytest.approx(4, abs=0.1)


def test_merged_sensors_count_as_one(device):
    odometry, merger = LidarOdometry(device=device), CloudMerger(device=device)
    low, ahead = pose(-0.3, z=0.2), pose(0.3, z=0.8, pitch=15)
    for frame in range(12):
        robot = strolling(frame / 10, z=0)
        readings = rigs.laser(OFFICE, robot @ low), rigs.depth_camera(OFFICE, robot @ ahead)
        cloud = merger([one._replace(mount=np.linalg.inv(robot) @ one.mount) for one in readings])
        found = odometry(cloud, frame / 10)
    assert (np.array(apart(found.pose, np.linalg.inv(strolling(0, z=0)) @ robot)) < (0.03, 0.3)).all()


PRIORS = {
    "a jump": lambda time: (pose(y=3, yaw=30) if time > 0.75 else np.eye(4)) @ strolling(time),
    "a small jump": lambda time: (pose(y=0.1, yaw=1) if time > 0.75 else np.eye(4)) @ strolling(time),
    "wheels that skid": lambda time: strolling(time + 2 * np.clip(time - 0.5, 0, 0.5)),
    "a gap": lambda time: None if 0.45 < time < 1.25 else strolling(time),
    "one that is stuck": lambda time: strolling(0),
}


@pytest.mark.parametrize("fault", PRIORS)
def test_a_wrong_prior_does_not_move_the_room(device, fault):
    results, truths = follow(device, OFFICE, "16 beams", strolling, 1.6, prior=PRIORS[fault])
    assert results[0].pose == pytest.approx(strolling(0))
    assert (worst(results, truths) < (0.03, 0.3)).all()
    assert all(one.continuous for one in results[1:])


def test_pitch_that_the_wheels_do_not_know_is_measured(device):
    path = lambda time: pose(8 * time, 0, 1.8, pitch=2 * np.sin(8 * time))  # noqa: E731
    found = follow(device, STREET, "32 beams", path, 1, prior=lambda time: pose(8 * time, 0, 1.8))
    assert (worst(*found) < (0.04, 0.1)).all()


@pytest.mark.parametrize(("world", "unknown"), [(CORRIDOR, [0]), ([worlds.FLOOR], [0, 1, 5])])
def test_where_the_scene_cannot_tell_the_prior_decides_and_the_covariance_shows_it(device, world, unknown):
    path = lambda time: pose(time + time**2 / 4, 0, 0.6)  # noqa: E731
    results, truths = follow(device, world, "16 beams", path, 1.5, prior=path)
    assert worst(results, truths)[0] < 0.03
    known = follow(device, OFFICE, "16 beams", path, 0.3, prior=path)[0][-1]
    ratios = results[-1].twist_covariance.diagonal() / known.twist_covariance.diagonal()
    assert ratios[unknown].min() > 10
    for covariance in results[-1].pose_covariance, results[-1].twist_covariance:
        assert covariance == pytest.approx(covariance.T)
        assert np.linalg.eigvalsh(covariance).min() > 0


def test_without_a_prior_the_last_velocity_carries_on_along_bare_walls(device):
    def world(time):
        return CORRIDOR + [box("crate", x, x % 2 - 0.8, (0.5, 0.4, 1.2)) for x in (-4, 3, 7)] * int(time < 1)

    assert worst(*follow(device, world, "16 beams", lambda time: pose(time, 0, 0.6), 2.5))[0] < 0.1


@pytest.mark.parametrize("speed", [0, 4])
def test_a_bus_alongside_does_not_drag_the_pose(device, speed):
    def world(time):
        return [*STREET, box("bus", speed * time + time**2, 2.4, (12, 2.5, 2.9), 0.3)]

    assert worst(*follow(device, world, "16 beams", lambda time: pose(speed * time, 0, 1.5), 2))[0] < 0.08


def test_a_robot_that_stands_among_walkers_does_not_drift(device):
    def world(time):
        return OFFICE + [part for x in (-1, 1.2, 2) for part in worlds.person(x, 1.2 * time - 1 - x / 2, 90)]

    assert (worst(*follow(device, world, "16 beams", lambda time: pose(z=0.6), 2)) < (0.01, 0.1)).all()


@pytest.mark.parametrize("prior", [None, pose(z=0.8)], ids=["alone", "with a prior"])
def test_a_walker_does_not_drag_a_camera_that_sees_little_else(device, prior):
    def world(time):
        things = [*worlds.table(3, -3), box("crate", 6, 4, (1, 1, 1)), box("post", 4, -1.5, (0.1, 0.1, 3))]
        return [worlds.FLOOR, *things, *worlds.person(5 - 0.6 * time, 2 - time, 120)]

    found = follow(device, world, "depth camera", lambda time: pose(z=0.8), 1.6, prior=lambda time: prior)
    assert (worst(*found) < (0.02, 0.2)).all()


@pytest.mark.parametrize("seed", range(8))
def test_in_an_empty_car_park_a_passing_car_does_not_overrule_the_wheels(device, seed):
    x, yaw, start, speed = np.random.default_rng(seed).uniform([5, 0, -6, -5], [12, 90, 8, 8])
    car = functools.partial(box, "car", size=(4.4, 1.8, 1.3), lift=0.2)
    world = lambda time: [worlds.FLOOR, car(x, -4, yaw=yaw), car(start + speed * time, 4)]  # noqa: E731
    path = lambda time: pose(3 * time, 0, 1.7)  # noqa: E731
    assert (worst(*follow(device, world, "32 beams", path, 1.6, prior=path)) < (0.05, 0.3)).all()


def test_lost_is_said_and_it_recovers(device):
    odometry, results = LidarOdometry(device=device), []
    elsewhere = worlds.room(5, 30, 9, x=1)
    for frame in range(14):
        mount = strolling(frame / 10) if frame < 5 else pose(frame / 20, z=1.9, roll=20, yaw=40)
        results.append(odometry(scan_of(OFFICE if frame < 5 else elsewhere, "16 beams", mount), frame / 10))
        assert ("lost" in odometry.warnings) == results[-1].lost
    assert (results[5].lost, results[5].continuous) == (True, False)
    assert [(one.lost, one.continuous) for one in results[10:]] == [(False, True)] * 4


@pytest.mark.parametrize(
    "blind", [np.zeros((0, 3)), np.zeros((5000, 3)), np.full((99, 3), np.nan), [[1e30] * 3]]
)
def test_a_blind_moment_is_bridged(device, blind):
    odometry = LidarOdometry(device=device)
    for frame in range(10):
        is_blind = frame in (4, 5)
        points = np.float32(blind) if is_blind else scan_of(OFFICE, "16 beams", strolling(frame / 10))
        found = odometry(points, frame / 10)
        assert (found.lost, np.isfinite(found.pose).all()) == (is_blind, True)
    assert apart(found.pose, np.linalg.inv(strolling(0)) @ strolling(0.9))[0] < 0.03


def test_time_that_jumps_back_restarts_it_and_a_stamp_may_come_twice(device):
    odometry = LidarOdometry(device=device)
    scans = [scan_of(OFFICE, "16 beams", strolling(frame / 10)) for frame in range(4)]
    first, again = ([odometry(scan, n / 10).pose for n, scan in enumerate(scans)] for _ in range(2))
    assert np.array_equal(first, again)
    assert np.isfinite(odometry(scans[-1], 0.3).twist).all()
    with pytest.raises(FrameError, match="finite"):
        odometry(scans[0], np.nan)


def test_the_robots_own_body_does_not_hold_it_back(device):
    odometry = LidarOdometry(device=device, ego_box=(-1.1, -0.8, 0, 1.1, 0.8, 2))
    for frame in range(8):
        robot = pose(frame / 10)
        cage = [box("robot", frame / 10 + x, y, (0.1, 0.3, 1.5)) for x in (-1, 1) for y in (-0.6, 0, 0.6)]
        found = odometry(
            scan_of(OFFICE + cage, "16 beams", robot @ pose(z=0.6)), frame / 10, transform=pose(z=0.6)
        )
    assert apart(found.pose, pose(0.7, z=0.6))[0] < 0.02


def test_the_map_is_bounded_however_far_it_goes(device):
    odometry = LidarOdometry(device=device)
    for frame in range(2 * KEYFRAMES):
        odometry(scan_of(OFFICE, "laser", pose(z=0.3, yaw=12 * frame)), frame / 10)
    keyframes = odometry._map._keyframes
    assert (len(keyframes), sum(one.size for one in keyframes) < ENOUGH_PATCHES + MOST_PATCHES) == (
        KEYFRAMES,
        True,
    )


@functools.cache
def skewed(frame):
    """Its points as measured and as they were at the stamp, and their times."""
    mount = pose(z=1.8)
    points, times, truth = rigs.skewed_scan(mount, frame / 10, [*worlds.room(90, 50, 30), *STREET[1:19]])
    return points, data.moved(truth, np.linalg.inv(rigs.on_a_curve(frame / 10)[0] @ mount)), times


@pytest.mark.parametrize("driver", ["raw", "deskewed already", "some times wrapped"])
def test_deskewing_mends_a_cloud_and_never_makes_it_worse(device, driver):
    odometry, errors = LidarOdometry(device=device), []
    for frame in range(8):
        measured, truth, times = skewed(frame)
        points, ticks = truth if driver == "deskewed already" else measured, (times * 1e9).astype("u4")
        if driver == "some times wrapped":
            ticks[:400] = 2**32 - 700_000
        found = odometry(rigs.with_field(points, "t", ticks), frame / 10)
        errors.append([np.linalg.norm(one - truth, axis=1).mean() for one in (points, found.cloud.xyz().T)])
    before, after = np.transpose(errors)
    assert (after <= before + 1e-4).all()
    assert after[-2:].max() < 0.05, after


@pytest.mark.parametrize("name", ["lyft_a005", "kitti_traffic"])
def test_the_short_real_drives_end_where_kiss_icp_ends(device, assets, name):
    tools, folder = drives.scorer(assets), assets / "data/drives" / name
    frames, odometry = tools["read_drive"](folder)["frames"], LidarOdometry(device=device)
    found = [odometry(tools["read_scan"](folder / one["scan"]), one["stamp"]) for one in frames]
    assert apart(found[-1].pose, np.linalg.inv(frames[0]["pose"]) @ frames[-1]["pose"])[0] < 0.15
    assert all(one.continuous for one in found[1:])


def test_a_real_laser_is_never_lost_in_an_office(device, assets):
    lines = bz2.decompress((assets / "data/indoor/fr079.clf.bz2").read_bytes()).decode().splitlines()
    odometry, found = LidarOdometry(device=device), []
    for words in [line.split() for line in lines if line.startswith("FLASER")][400:700]:
        ranges = np.array(words[2:362], "f4")
        found.append(
            odometry(LaserScan(ranges, -np.pi / 2, np.pi / 360, 0.05, 49).to_cloud(), float(words[-3]))
        )
    assert all(one.continuous and not one.lost for one in found[1:])
    assert max(abs(one.pose[2, 3]) for one in found) < 0.001


@pytest.mark.cuda
def test_the_devices_agree_in_each_step_of_a_real_drive(assets):
    tools, folder = drives.scorer(assets), assets / "data/drives/kitti_0000"
    stages = [LidarOdometry(device=device) for device in ("cpu", "cuda")]
    poses = np.array(
        [
            [odometry(tools["read_scan"](folder / frame["scan"]), frame["stamp"]).pose for odometry in stages]
            for frame in tools["read_drive"](folder)["frames"]
        ]
    )
    steps = np.linalg.inv(poses[:-1]) @ poses[1:]
    assert (np.max([apart(*pair) for pair in steps], axis=0) < (0.01, 0.05)).all()


def test_twists_and_quaternions_agree_with_scipy():
    from scipy.linalg import expm

    for motion in np.random.default_rng(0).uniform(-1.7, 1.7, (50, 6)):
        generator = np.zeros((4, 4))
        generator[:3, :3], generator[:3, 3] = twist.cross_matrix(motion[3:]), motion[:3]
        assert twist.exp(motion) == pytest.approx(expm(generator))
        assert twist.log(twist.exp(motion)) == pytest.approx(motion)
        assert Transform.of(twist.exp(motion)).quaternion == pytest.approx(
            Rotation.from_rotvec(motion[3:]).as_quat()
        )
