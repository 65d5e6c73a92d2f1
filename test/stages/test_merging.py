"""The merger, against NumPy, OpenCV and ray-cast truth, and the stages that read its cloud."""

import functools

import cv2
import numpy as np
import pytest
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation
from support import data, drives, rigs, sensors, worlds

from gpu_perception import (
    Camera,
    Cloud,
    CloudMerger,
    FrameError,
    LaserScan,
    LidarSegmenter,
    Reading,
    SettingError,
)
from gpu_perception.frames.point_times import point_times

MOUNT = data.pose(1.2, 0.3, 1.8, 2, -3, 40)
NOW = 1_766_000_000.25


def merged(device, *readings, **settings):
    """The points as (n, 3). On the GPU, the whole cloud must be the CPU's in every bit."""
    cloud = CloudMerger(device=device, **settings)(readings)
    if device == "cuda":
        assert cloud.data.tobytes() == CloudMerger(device="cpu", **settings)(readings).data.tobytes()
    return cloud.xyz().T


@pytest.mark.parametrize("name", sensors.LIDARS)
def test_any_drivers_cloud_is_moved_and_loses_its_empty_rays(device, name):
    points = data.small_street()
    found = merged(device, Reading(sensors.as_driver_writes(points, sensors.LIDARS[name]), MOUNT))
    assert found == pytest.approx(
        np.delete(data.moved(points, MOUNT), sensors.NO_RETURNS, 0)[:, :3], abs=1e-4
    )


@pytest.mark.parametrize("counts", [(0,), (1,), (255, 0, 257), (300_001, 31), (5,) * 32])
def test_points_keep_their_order_intensity_sensor_and_viewpoint(device, counts):
    clouds = [np.random.default_rng(n).uniform(1, 9, (n, 4)).astype("f4") for n in counts]
    readings = [Reading(points, data.pose(z=i)) for i, points in enumerate(clouds)]
    cloud = CloudMerger(device=device)([*readings[:-1], *[None] * (len(counts) < 32), readings[-1]])
    found, heights = rigs.records(cloud), np.repeat(np.arange(len(counts)), counts)
    assert np.array_equal(found["intensity"], np.concatenate(clouds)[:, 3])
    assert np.array_equal(found["vp_z"], heights)
    assert np.array_equal(found["sensor"], heights + (heights == len(counts) - 1) * (len(counts) < 32))
    as_received = Cloud(cloud.data, cloud.fields, len(cloud), 1, cloud.point_step)
    assert repr(as_received.viewpoints) == repr(cloud.viewpoints)


# The field, its values from the seconds since the sweep's start, and when in the sweep it is stamped.
CONVENTIONS = {
    "Ouster": ("t", lambda times: (times * 1e9).astype("u4"), 0),
    "Velodyne": ("time", lambda times: (times - 0.1).astype("f4"), 0.1),
    "Velodyne, stamped at the first packet": ("time", lambda times: times.astype("f4"), 0),
    "Hesai": ("timestamp", lambda times: NOW + times, 0),
    "RoboSense": ("timestamp", lambda times: NOW + times, 0.1),
    "Livox": ("timestamp", lambda times: (NOW + times) * 1e9, 0),
    "Livox's CustomMsg": ("offset_time", lambda times: (times * 1e9).astype("u4"), 0),
    "Autoware": ("time_stamp", lambda times: (times * 1e9).astype("u4"), 0),
    "whole nanoseconds": ("timestamp", lambda times: ((NOW + times) * 1e9).astype("u8"), 0.05),
    "microseconds": ("time", lambda times: (times * 1e6).astype("i4"), 0),
    "the sensor's own clock": ("timestamp", lambda times: 812 + times, 0),
}


@pytest.mark.parametrize("driver", CONVENTIONS)
def test_a_scan_at_10_metres_and_half_a_radian_a_second_is_deskewed(device, driver):
    (field, encode, stamp), (points, times, truth) = CONVENTIONS[driver], rigs.skewed_scan(MOUNT)
    to_robot = np.linalg.inv(rigs.on_a_curve(stamp)[0])
    still = Reading(rigs.with_field(points, field, encode(times)), MOUNT)
    moving = still.moving(lambda seconds: to_robot @ rigs.on_a_curve(stamp + seconds) @ MOUNT, NOW + stamp)
    before, after = (
        np.abs(merged(device, one) - data.moved(truth, to_robot)).max() for one in (still, moving)
    )
    assert (before > 1, after < 0.005) == (True, True), (before, after)
    assert moving.motion.times.on_another_clock == ("own clock" in driver)


@pytest.mark.parametrize(
    "values",
    [np.zeros(900, "u4"), np.full(900, np.nan), np.full(900, NOW), (NOW + np.arange(900) / 9).astype("f4")],
)
def test_times_that_tell_no_points_apart_are_none(values):
    assert point_times(Cloud.from_array(rigs.with_field(np.ones((900, 3)), "time", values)), NOW) is None


def test_empty_rays_and_wild_times_do_not_spoil_the_sweep(device):
    points, times, truth = rigs.skewed_scan(MOUNT)
    values = NOW + times
    points[::3], values[::3], values[1], values[2] = 0, 0, np.nan, np.inf
    reading = Reading(rigs.with_field(points, "timestamp", values), MOUNT)
    found = merged(device, reading.moving(lambda seconds: rigs.on_a_curve(seconds) @ MOUNT, NOW))
    errors = np.abs(found - np.delete(truth, np.s_[::3], 0)).max(axis=1)
    assert (errors[:2].max() < 2, errors[2:].max() < 0.005) == (True, True)


def test_the_robots_body_is_removed_where_it_is_seen_not_where_deskewing_puts_it(device):
    points, times, _ = rigs.skewed_scan(MOUNT)
    points[::10] = data.moved(np.array([[2.0, 0, 1]]), np.linalg.inv(MOUNT))
    reading = Reading(rigs.with_field(points, "time", times.astype("f4")), MOUNT)
    moving = reading.moving(lambda seconds: rigs.on_a_curve(seconds) @ MOUNT)
    assert len(merged(device, moving, ego_box=(1.9, -1, 0.5, 2.1, 1, 1.5))) == len(points) * 9 // 10


def register(source, target):
    """Point-to-plane ICP. Returns the rotation vector and shift, and the mean distance that is left."""
    tree, source, motion = cKDTree(target), source[::8], np.zeros(6)
    for _ in range(12):
        moved = Rotation.from_rotvec(motion[:3]).apply(source) + motion[3:]
        patches = target[tree.query(moved, 10)[1]]
        spread = patches - patches.mean(axis=1, keepdims=True)
        normals = np.linalg.eigh(spread.swapaxes(1, 2) @ spread)[1][..., 0]
        errors = ((patches[:, 0] - moved) * normals).sum(axis=1)
        weights = 1 / (1 + (errors / 0.1) ** 2)
        rows = np.hstack([np.cross(moved, normals), normals]) * weights[:, None]
        motion += np.linalg.lstsq(rows, errors * weights, rcond=None)[0]
    return motion, np.minimum(np.abs(errors), 0.1).mean()


@pytest.mark.long
def test_real_ouster_scans_agree_no_worse_once_deskewed(device, assets):
    files = sorted((assets / "data/ouster/moving").glob("*.npz"))
    readings = []
    for file, points in zip(files, data.read_packed_scans(assets, "ouster/moving/*.npz"), strict=True):
        columns = np.load(file)["column_time_ns"]
        readings.append(
            Reading(rigs.with_field(points, "t", np.tile(columns - columns[0], 128).astype("u4")))
        )
    raw = [merged("cpu", reading, min_range=2) for reading in readings]
    motions, before = zip(*(register(raw[i + 1], raw[i]) for i in range(2)), strict=True)
    velocity = np.mean(motions, axis=0) * 10

    imu = np.loadtxt(assets / "data/ouster/moving/imu.csv", delimiter=",", skiprows=1)
    rates = np.radians(imu[:, 4:] - imu[:, 4:].mean(axis=0)) + velocity[:3]  # without the gyro's bias
    clock, angles = imu[:, 0] / 1e9, np.cumsum(rates, axis=0) / 100

    def poses_at(start, seconds):
        turns = np.column_stack([np.interp(start + seconds, clock, axis) for axis in angles.T])
        return np.dstack(
            [Rotation.from_rotvec(turns - turns[0]).as_matrix(), seconds[:, None] * velocity[3:]]
        )

    starts = [np.load(file)["column_time_ns"][0] / 1e9 for file in files]
    moving = [
        one.moving(functools.partial(poses_at, start)) for one, start in zip(readings, starts, strict=True)
    ]
    deskewed = [merged(device, reading, min_range=2) for reading in moving]
    after = [register(deskewed[i + 1], deskewed[i])[1] for i in range(2)]
    print(f"mean distance {np.mean(before):.5f} m, then {np.mean(after):.5f}")
    assert np.linalg.norm(deskewed[0] - raw[0], axis=1).max() > 0.2
    assert np.mean(after) <= np.mean(before)


K = np.array([[400.0, 0, 322], [0, 410, 236], [0, 0, 1]])
P = np.array([[350.0, 0, 310, 0], [0, 355, 245, 0], [0, 0, 1, 0]])
LENSES = {
    "plumb_bob": [-0.28, 0.08, 0.001, -0.002, 0],
    "rational_polynomial": [0.5, -0.01, 0.001, 0.002, 0.01, 0.8, -0.02, 0.01],
    "equidistant": [-0.01, 0.04, -0.03, 0.005],
}


def slanted_depth(height=480, width=640):
    return (2 + np.add.outer(np.arange(height) / 500, np.arange(width) / 300)).astype("f4")


def pixels_of(depth, step=1):
    return np.indices(depth.shape)[::-1, ::step, ::step].reshape(2, -1).T


@pytest.mark.parametrize("model", LENSES)
def test_a_raw_depth_image_projects_back_to_its_pixels(device, model):
    depth, lens = slanted_depth(), np.array(LENSES[model])
    reading = Reading(depth, camera=Camera(K, 480, 640, model, lens, p=P))
    points = merged(device, reading, rectified=False, depth_stride=7).astype(float)
    if model == "equidistant":
        pixels = cv2.fisheye.projectPoints(points[:, None], np.zeros(3), np.zeros(3), K, lens)[0]
    else:
        pixels = cv2.projectPoints(points, np.zeros(3), np.zeros(3), K, lens)[0]
    assert pixels[:, 0] == pytest.approx(pixels_of(depth, 7), abs=0.02)
    assert np.array_equal(points[:, 2], depth[::7, ::7].ravel())


def test_corners_that_the_lens_model_cannot_reach_give_no_points(device):
    lens = np.array([-0.3, 0, 0, 0, 0])
    points = merged(
        device, Reading(slanted_depth(), camera=Camera(K, d=lens)), rectified=False, depth_stride=8
    )
    pixels = cv2.projectPoints(points.astype(float), np.zeros(3), np.zeros(3), K, lens)[0]
    assert (3000 < len(points) < 4500, np.abs(pixels - 8 * np.rint(pixels / 8)).max() < 0.11) == (True, True)


@pytest.mark.parametrize(
    ("size", "details", "to_full_picture"),
    [
        ((480, 640), {}, lambda pixels: pixels),
        ((100, 200), {"roi": (40, 30, 100, 200)}, lambda pixels: np.add(pixels, (40, 30))),
        (
            (25, 100),
            {"roi": (40, 30, 100, 200), "binning": (2, 4)},
            lambda pixels: pixels * (2, 4) + (40, 30),
        ),
        ((240, 320), {}, lambda pixels: 2 * pixels + 0.5),
        ((480, 640), {"p": np.column_stack([P[:, :3], (-42, 0, 0)])}, lambda pixels: pixels),
    ],
    ids=["whole", "a region", "binned", "resized", "a stereo pair's second"],
)
def test_a_rectified_depth_image_goes_with_p(device, size, details, to_full_picture):
    depth, camera = slanted_depth(*size), Camera(K, 480, 640, d=LENSES["plumb_bob"], **{"p": P} | details)
    points = merged(device, Reading(depth, camera=camera))
    projected = np.column_stack([points, np.ones(len(points))]) @ np.reshape(camera.p, (3, 4)).T
    assert np.abs(projected[:, :2] / projected[:, 2:] - to_full_picture(pixels_of(depth))).max() < 0.01


def test_a_raw_picture_of_a_stereo_pair_is_turned_by_r(device):
    turn, depth = data.pose(pitch=2, roll=1), slanted_depth(48, 64)
    plain, turned = (Reading(depth, camera=Camera(K, r=r)) for r in ((), turn[:3, :3]))
    expected = data.moved(merged(device, plain, rectified=False), turn)
    assert merged(device, turned, rectified=False) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("dtype", ["<u2", ">u2", "<f4", ">f4", "f8", "f2"])
def test_depths_of_any_type_lose_their_holes(device, dtype):
    holes = [0, 65535, 0, 0] if "u" in dtype else [0, np.nan, np.inf, -1]
    depth = np.array([[*holes, 1, 2.5, 9]]) * np.repeat([1, 1000 if "u" in dtype else 1], [4, 3])
    padded = np.tile(depth, (2, 2)).astype(dtype)[:, :7]
    assert merged(device, Reading(padded, camera=Camera(K)), max_depth=8)[:, 2] == pytest.approx([1, 2.5] * 2)


def test_flying_pixels_go_and_a_thin_rod_stays(device):
    depth = np.full((40, 60), 4, "f4")
    depth[10:30, 10:30], depth[10:30, 30], depth[10:30, 31], depth[9, 10:30], depth[:, 50] = 1, 2, 3, 2.2, 1.5
    reading = Reading(depth, camera=Camera(K))
    kept = merged(device, reading, drop_flying_pixels=True)[:, 2]
    assert (set(kept), len(kept)) == ({1, 1.5, 4}, depth.size - 60)
    assert len(merged(device, reading)) == depth.size


def test_a_pixel_is_no_speckle_just_because_its_neighbours_fly(device):
    """Far floor is seen at such a slant that only the pixels of one row have about the same depth."""
    depth = rigs.depth_camera([worlds.FLOOR], data.pose(z=0.6, pitch=20))
    both = merged(device, depth, drop_flying_pixels=True, drop_speckles=True)
    alone = (
        set(map(tuple, merged(device, depth, **{name: True})))
        for name in ("drop_flying_pixels", "drop_speckles")
    )
    assert set(map(tuple, both)) == set.intersection(*alone)


def test_a_laser_scan_gives_its_returns_at_their_times(device):
    scan = LaserScan(np.array([1, np.inf, np.nan, 0.01, 10, 2, 3], "f4"), 0, np.pi / 10, 0.05, 10, 0.01)
    reading = Reading(scan).moving(lambda seconds: [data.pose(z=time) for time in seconds])
    expected = [[1, 0, 0], [0, 2, 0.05], [3 * np.cos(0.6 * np.pi), 3 * np.sin(0.6 * np.pi), 0.06]]
    assert merged(device, reading, snow_range=20) == pytest.approx(np.array(expected), abs=1e-5)


@pytest.mark.parametrize("name", data.LABELLED_SCANS)
@pytest.mark.long
def test_snow_makes_no_object_and_cars_and_people_stay(device, assets, name):
    scan, is_flake = rigs.with_flakes(data.read_scan(assets, name))
    scan[:, 3] = np.arange(len(scan))
    cloud = CloudMerger(device=device, snow_range=12)([Reading(scan)])
    assert np.array_equal(cloud.xyz().T, merged(device, Reading(scan), snow_range=12))
    kept = rigs.records(cloud)["intensity"].astype(int)

    def objects_of_flakes(points, flakes, preset):
        found, _ = drives.Chain(preset, device)(points, 0)
        return (
            np.bincount(found.labels[flakes & (found.labels >= 0)], minlength=len(found)) > found.sizes / 2
        ).sum()

    for preset in None, "road":
        assert (
            objects_of_flakes(scan, is_flake, preset) > 0 == objects_of_flakes(cloud, is_flake[kept], preset)
        )
    wanted = np.flatnonzero(
        np.isin(data.read_labels(assets, name)[0], (10, 30, 31, 252, 253, 254)) & ~is_flake
    )
    assert np.isin(wanted, kept).mean() > 0.999


@pytest.mark.parametrize("sensor", ["16 beams", "32 beams", "64 beams"])
def test_the_snow_filter_spares_a_person_before_sparse_lidars(device, sensor):
    view = worlds.cast([*rigs.AISLE, *worlds.person(6, 0)], sensor, data.pose(z=1))
    assert len(merged(device, Reading(view.points[view.names == "person"]), snow_range=12)) > 0.85 * sum(
        view.names == "person"
    )


@pytest.mark.parametrize("preset", [None, "road"])
def test_a_scan_cut_into_two_lidars_gives_the_same_objects(device, assets, preset):
    scan = data.read_scan(assets, "kitti/000000")
    whole, _ = drives.Chain(preset, device)(scan, 0)
    cut, _ = drives.Chain(preset, device)(CloudMerger(device=device)(rigs.front_and_rear(scan)), 0)
    distances, twins = cKDTree(cut.centroids).query(whole.centroids)
    assert (len(cut), distances.max() < 0.02) == (len(whole), True)
    assert cut.sizes[twins] == pytest.approx(whole.sizes, rel=0.01, abs=1)


@pytest.mark.long
def test_a_drive_cut_into_two_lidars_meets_the_figures_for_motion(device, assets):
    merge = CloudMerger(device=device)
    figures = drives.score_drive(
        assets,
        "kitti_0000",
        "road",
        device,
        lambda scan: merge(rigs.front_and_rear(scan, 0.5)),
        scan_matching=False,
    )
    print(figures)
    assert figures["false_motion"] <= 0.01
    assert figures["movers_right"] >= 0.95


@pytest.mark.long
def test_each_sensor_of_a_long_vehicle_sees_from_its_own_place(device):
    """From their centre, the rays of one would seem to pass through what the other sees."""
    chain, merge = drives.Chain("indoor", device), CloudMerger(device=device)
    posts = [worlds.box("post", x, y, (0.3, 0.3, 1.8)) for x in range(-6, 12, 3) for y in (-2, 2.5)]
    for frame in range(15):
        robot = data.pose(0.15 * frame)
        world = [*worlds.room(30, 12, 3), *posts, *worlds.person(9, 0.12 * frame - 1)]
        mounts = data.pose(2, 0.6, 0.6), data.pose(-2, -0.6, 1.4, yaw=180)
        cloud = merge(
            [Reading(worlds.cast(world, "64 beams", robot @ at, frame).points, at) for at in mounts]
        )
        _, tracks = chain(cloud, frame / 10, robot)
        assert np.abs(tracks.boxes[tracks.moving, 0] + robot[0, 3] - 9).max(initial=0) < 0.3
    assert tracks.velocities[tracks.moving] == pytest.approx(np.array([[0, 1.2, 0]]), abs=0.2)


@pytest.mark.parametrize("floor_height", [None, 0])
def test_a_low_lasers_line_on_the_walls_is_no_floor(device, floor_height):
    world = worlds.room(16, 14, 3)
    readings = rigs.laser(world, data.pose(0.3, 0, 0.15)), rigs.depth_camera(world, data.pose(z=1, pitch=20))
    cloud = CloudMerger(device=device)(readings)
    result, found = LidarSegmenter(device=device, floor_height=floor_height)(cloud), rigs.records(cloud)
    assert not result.ground[found["sensor"] == 0].any()
    assert result.ground[found["z"] < 0.02].mean() > 0.95
    assert np.array_equal(
        result.labels, LidarSegmenter(device="cpu", floor_height=floor_height)(cloud).labels
    )


def test_the_real_rigs_lidars_see_one_ground(device, assets):
    readings = rigs.real_rig(assets)
    cloud = CloudMerger(device=device)(readings)
    result, sensor = LidarSegmenter(device=device)(cloud), rigs.records(cloud)["sensor"]
    roof, side = (cloud.xyz().T[result.ground & (sensor == number)] for number in (0, 1))
    distances, nearest = cKDTree(roof[:, :2]).query(side[:, :2])
    steps = (side[:, 2] - roof[nearest, 2])[distances < 0.1]
    print(f"{len(steps)} ground points overlap, {np.median(np.abs(steps)):.3f} m apart in height")
    assert (len(cloud), len(steps) > 300, np.median(np.abs(steps)) < 0.15) == (77547 + 12414, True, True)
    assert all(point_times(reading.data, 0).end < 0.11 for reading in readings)


@pytest.mark.parametrize(
    ("reading", "complaint"),
    [
        (Reading(np.ones((4, 4), "u1"), camera=Camera(K)), "uint16 millimetres"),
        (Reading(slanted_depth(), camera=Camera(np.zeros(9))), "not calibrated"),
        (Reading(slanted_depth(), camera=Camera(K, distortion_model="omni", d=[1])), "'omni'"),
        (Reading(slanted_depth()), "shape"),
        (Reading(np.ones((4, 3)), np.ones((4, 4))), "rotation"),
        (Reading(np.ones((4, 3))).moving(lambda _: np.full((1, 4, 4), np.nan)), "finite"),
        (np.ones((4, 3)), "must be a Reading"),
    ],
)
def test_a_bad_reading_is_refused_or_left_out(device, reading, complaint):
    merge, good, errors = CloudMerger(device=device, rectified=False), Reading(np.ones((5, 3))), {}
    with pytest.raises(FrameError, match=complaint):
        merge([good, reading])
    assert (len(merge([good, reading], on_error=errors.__setitem__)), list(errors)) == (5, [1])


def test_a_bad_ego_box_is_refused():
    with pytest.raises(SettingError, match="ego_box"):
        CloudMerger(ego_box=(1, 2, 3))


@pytest.mark.cuda
def test_readings_on_the_gpu_give_a_cloud_there():
    import cupy

    points, times, _ = rigs.skewed_scan(MOUNT)
    cloud, depth = Cloud.from_array(rigs.with_field(points, "time", times.astype("f4"))), slanted_depth()
    results = [
        CloudMerger()([Reading(one).moving(rigs.on_a_curve), Reading(other, camera=Camera(K))])
        for one, other in ((cloud, depth), (cloud.to_device(), cupy.asarray(depth)))
    ]
    assert [one.on_device for one in results] == [False, True]
    assert results[0].data.tobytes() == results[1].to_host().data.tobytes()
