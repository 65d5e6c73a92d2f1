"""What moves, and how fast."""

import dataclasses

import numpy as np
import pytest
from support import data
from support.data import pose
from support.drives import Chain, cast_drive, score_drive, scorer
from support.worlds import FLOOR, box, cast, person, room, table

from gpu_perception import EuclideanClusterer, ObjectTracker

pytestmark = pytest.mark.long  # the command's tests run the same code on shorter drives

HALL = [*room(24, 16, 4), *table(3, -3), box("crate", 6, 4, (1, 1, 1)), box("post", 4, -1.5, (0.1, 0.1, 3))]


def velocity_of(step, name):
    return step.tracks.velocities[step.row_of(name)]


def standing(_time):
    return pose(z=0.8)


@pytest.mark.parametrize("preset", [None, "road"])
@pytest.mark.parametrize("speed", [1, 10, 30])
def test_a_wall_and_a_rail_do_not_drive_along(device, preset, speed):
    world = [FLOOR, box("wall", 0, 6, (400, 0.3, 3)), box("rail", 0, -4, (400, 0.1, 0.4), 0.4)]
    steps = cast_drive(
        Chain(preset, device), 15, lambda _: world, "32 beams", lambda t: pose(speed * t, z=1.8)
    )
    assert [np.count_nonzero(step.tracks.velocities) for step in steps] == [0] * 15


@pytest.mark.parametrize(
    "sensor", ["16 beams", "128 beams", "non-repeating dome", "non-repeating wedge", "depth camera"]
)
def test_a_still_sensor_sees_only_the_walker_move(device, sensor):
    chain = Chain("indoor", device)
    steps = cast_drive(chain, 16, lambda t: HALL + person(5 - 0.6 * t, 2 - t, 120), sensor, standing)
    assert set().union(*(step.things_moving() for step in steps)) == {"person"}
    np.testing.assert_allclose(
        [velocity_of(step, "person") for step in steps[7:]], [[-0.6, -1, 0]] * 9, atol=0.25
    )


@pytest.mark.parametrize("seed", [0, 300, 400])
def test_the_scraps_that_a_sparse_pattern_makes_of_far_walls_do_not_travel(device, seed):
    chain = Chain("indoor", device)
    steps = cast_drive(chain, 16, lambda _: HALL, "non-repeating dome", standing, seed=seed)
    assert not any("wall" in step.things_moving() for step in steps)


@pytest.mark.parametrize("preset", [None, "indoor"])
def test_a_room_stands_still_while_a_depth_camera_turns_and_drives(device, preset):
    world = [
        *room(9, 7, 2.6),
        *table(2.5, -1.5),
        box("crate", -2, 2, (1, 1, 1)),
        box("post", 0, 2, (0.1, 0.1, 2)),
    ]
    steps = cast_drive(
        Chain(preset, device),
        45,
        lambda _: world,
        "depth camera",
        lambda t: pose(t / 2, z=0.6, yaw=90 * t),
        rate=15,
    )
    assert set().union(*(step.things_moving() for step in steps)) == set()


def test_someone_who_stops_and_walks_on(device):
    def world_at(time):
        return HALL + person(4, 1.2 * (min(time, 1.5) + max(time - 3.5, 0)) - 0.5, 90)

    steps = cast_drive(Chain(None, device), 48, world_at, "32 beams", standing)
    rows = [step.row_of("person") for step in steps]
    ids, velocities, moving, age, stddev, heading, *_ = (
        np.array([column[row] for column, row in zip(columns, rows, strict=True)])
        for columns in zip(*(vars(step.tracks).values() for step in steps), strict=True)
    )
    walking, resting = np.r_[5:16, 41:48], np.r_[0, 20:36]
    assert (len(set(ids)), moving[walking].all(), moving[resting].any()) == (1, True, False)
    assert not velocities[~moving].any()
    np.testing.assert_allclose(velocities[walking], [[0, 1.2, 0]] * len(walking), atol=0.2)
    np.testing.assert_allclose(heading[walking], np.pi / 2, atol=0.15)
    np.testing.assert_allclose(age, np.arange(48) / 10, atol=1e-6)
    assert stddev[0] > 5 > 0.5 > stddev[np.r_[walking, 20:36]].max()  # a first sighting may be doing anything


def street_at(time):
    parked = [box("parked", x, -4, (4.4, 1.8, 1.3), 0.2) for x in (8, 14, 26)]
    posts = [box("post", x, 7, (0.15, 0.15, 1.2)) for x in range(0, 40, 2)]
    walls = [box("wall", 0, y, (200, 0.3, 6)) for y in (-9, 11)]
    return [FLOOR, *parked, *posts, *walls, box("car", 30 - 8 * time, 3, (4.4, 1.8, 1.3), 0.2)]


def driving(time):
    return pose(6 * time, z=1.8)


def test_odometry_may_drift_and_jitter(device):
    rng = np.random.default_rng(0)

    def odometry_at(time):
        drifted = pose(6.2 * time, 0.2 * time, 1.8, yaw=0.3 * time)
        return drifted @ pose(*rng.normal(0, 0.01, 3), *rng.normal(0, 0.05, 3))

    steps = cast_drive(Chain("road", device), 20, street_at, "64 beams", driving, odometry_at)
    assert set().union(*(step.things_moving() for step in steps)) == {"car"}
    np.testing.assert_allclose([velocity_of(step, "car") for step in steps[5:]], [[-8, 0, 0]] * 15, atol=0.9)


@pytest.mark.parametrize(("scan_matching", "own_speed"), [(True, 0), (False, 6)])
def test_without_tf_velocities_are_over_ground_unless_scan_matching_is_off(device, scan_matching, own_speed):
    chain = Chain("road", device, tracking_frame="", scan_matching=scan_matching)
    last = cast_drive(chain, 12, street_at, "64 beams", driving)[-1]
    np.testing.assert_allclose(
        [velocity_of(last, "parked"), velocity_of(last, "car")],
        [[-own_speed, 0, 0], [-8 - own_speed, 0, 0]],
        atol=0.6,
    )


def test_the_viewpoint_is_the_sensors_wherever_the_target_frame_is(device):
    near, far, to_target = Chain(None, device), Chain(None, device), pose(100, -40, 1.8)
    for frame in range(10):
        time = frame / 10
        points = cast(street_at(time), "32 beams", driving(time), frame).points
        expected = near(points, time, driving(time))[1]
        tracks = far(points, time, driving(time) @ np.linalg.inv(to_target), to_target)[1]
    assert expected.moving.any()
    np.testing.assert_allclose(tracks.velocities, expected.velocities, atol=0.01)


def test_a_cloud_whose_ground_was_removed_will_do(device):
    cluster, track = EuclideanClusterer(device=device), ObjectTracker(device=device)
    for frame in range(12):
        world = [FLOOR, box("crate", 5, -4, (1, 1, 1)), *person(8, 0.15 * frame, 90)]
        view = cast(world, "32 beams", pose(z=1), frame)
        tracks = track(cluster(view.points[view.names != "floor"]), frame / 10)
    np.testing.assert_allclose(tracks.velocities, [[0, 0, 0], [0, 1.5, 0]], atol=0.2)


def test_a_walker_is_seen_to_move_against_the_sky(device):
    steps = cast_drive(
        Chain(None, device),
        12,
        lambda t: [FLOOR, *person(12, 1.5 * t, 90)],
        "16 beams",
        lambda _: pose(z=0.3),
    )
    np.testing.assert_allclose(velocity_of(steps[-1], "person"), [0, 1.5, 0], atol=0.25)


@pytest.mark.parametrize("speed", [1.5, 10])
def test_a_bus_that_passes_side_on_is_never_still(device, speed):
    def world_at(time):
        return [
            FLOOR,
            box("wall", 20, 0, (0.3, 90, 5)),
            box("bus", 8, speed * (time - 1.5), (2.5, 10, 2.8), 0.3),
        ]

    steps = cast_drive(Chain(None, device), 28, world_at, "32 beams", standing)[12:]
    np.testing.assert_allclose(
        [velocity_of(step, "bus") for step in steps], [[0, speed, 0]] * 16, atol=0.4 + speed / 10
    )


def test_clusters_without_their_points_move_as_their_boxes_do(device):
    cluster, track = EuclideanClusterer(device=device), ObjectTracker(device=device)
    for frame in range(15):
        clusters = dataclasses.replace(cluster(data.blobs([[5, 0.2 * frame, 0], [9, 0, 0]])))
        tracks = track(clusters, frame / 10)
    assert (clusters.sweep, tracks.moving.tolist()) == (None, [True, False])
    np.testing.assert_allclose(tracks.velocities, [[0, 2, 0], [0, 0, 0]], atol=0.02)


@pytest.mark.parametrize(
    ("drive", "preset", "at_most", "at_least"),
    [
        ("kitti_0000", None, {"false_motion": 0.008, "median_velocity_error": 0.25}, {"movers_right": 0.955}),
        (
            "kitti_0000",
            "road",
            {"false_motion": 0.008, "median_velocity_error": 0.24, "id_switches": 2},
            {"movers_right": 0.98, "found": 0.99, "in_one_piece": 0.955, "vehicle_iou_0.5": 0.88},
        ),
        ("pandaset_001", None, {"false_motion": 0.018}, {"movers_right": 0.76}),
        ("pandaset_002", None, {"false_motion": 0.005}, {"movers_right": 0.72}),
        (
            "pandaset_001",
            "road",
            {"false_motion": 0.005},
            {"movers_right": 0.76, "found": 0.96, "in_one_piece": 0.93, "vehicle_iou_0.5": 0.95},
        ),
        (
            "pandaset_002",
            "road",
            {"false_motion": 0.005},
            {"movers_right": 0.72, "found": 0.96, "in_one_piece": 0.93, "vehicle_iou_0.5": 0.79},
        ),
    ],
)
def test_the_labelled_drives(device, assets, drive, preset, at_most, at_least):
    """With the poses from which the labels' velocities were computed."""
    figures = score_drive(assets, drive, preset, device, scan_matching=False)
    print(figures)
    assert {name: figures[name] for name in at_most if figures[name] > at_most[name]} == {}
    assert {name: figures[name] for name in at_least if figures[name] < at_least[name]} == {}


@pytest.mark.parametrize(
    ("drive", "at_least"),
    [
        (
            "kitti_0000",
            {"movers_right": 0.983, "found": 0.986, "in_one_piece": 0.947, "vehicle_iou_0.5": 0.883},
        ),
        (
            "lyft_a005",
            {"movers_right": 0.85, "found": 0.99, "in_one_piece": 0.934, "vehicle_iou_0.5": 0.88},
        ),
    ],
)
def test_the_street_stands_still_without_tf(device, assets, drive, at_least):
    figures = score_drive(assets, drive, "road", device, tracking_frame="")
    print(figures)
    assert figures["false_motion"] <= 0.01
    assert {name: figures[name] for name in at_least if figures[name] < at_least[name]} == {}


@pytest.mark.cuda
@pytest.mark.parametrize(("preset", "fixed"), [(None, True), ("road", True), ("road", False)])
def test_both_devices_measure_the_same_motion(preset, fixed):
    odometry_at = driving if fixed else lambda _: None
    drives = (
        cast_drive(Chain(preset, device), 12, street_at, "64 beams", driving, odometry_at)
        for device in ("cuda", "cpu")
    )
    for ours, reference in zip(*drives, strict=True):
        np.testing.assert_array_equal(ours.tracks.ids, reference.tracks.ids)
        np.testing.assert_array_equal(ours.tracks.moving, reference.tracks.moving)
        # Rounding may choose another of two equally near neighbours.
        np.testing.assert_allclose(ours.tracks.velocities, reference.tracks.velocities, atol=0.02)
        for name in "age", "velocity_stddev", "boxes":
            np.testing.assert_allclose(getattr(ours.tracks, name), getattr(reference.tracks, name), atol=0.02)


def test_after_a_reset_nothing_is_expected_or_compared_with_what_came_before(device):
    chain, mount = Chain("indoor", device), pose(z=0.5)
    cast_drive(chain, 8, lambda time: [*room(12, 10, 3), *person(3, time - 1)], "dome", lambda _: mount)
    assert len(chain.stages["track"].movers(0.8, mount)) == 1
    chain.stages["track"].reset()
    assert chain.stages["track"].movers(0.8, mount) == []


@pytest.mark.parametrize(
    ("name", "size", "speed"),
    [("person", (0.4, 0.5, 1.7), 1.4), ("cyclist", (1.8, 0.5, 1.7), 5), ("vehicle", (4.4, 1.8, 1.5), 5)],
)
def test_a_mover_is_named_by_its_size_and_speed_and_stays_so_when_it_stops(device, name, size, speed):
    chain, names = Chain("road", device), []
    for frame in range(20):
        world = [FLOOR, box("wall", 0, 14, (60, 0.3, 4)), box("it", speed * min(frame, 9) / 10 + 3, 6, size)]
        view = cast(world, "32 beams", pose(z=1.8), frame)
        found = chain.objects(view.points, frame / 10, pose(z=1.8))
        row = np.abs(found.boxes[:, 1] - 6).argmin()
        names.append(found.names[row])
    assert (names[0], set(names[6:]), found.tracks.moving[row]) == ("object", {name}, False)


def test_on_kittis_drive_the_names_from_motion_lie_on_labelled_things(device, assets):
    figures = score_drive(assets, "kitti_0000", "road", device)
    assert figures["names_true"] > 0.95
    assert figures["movers_named"] > 0.95


def test_a_car_that_pulls_away_is_followed_and_its_uncertainty_is_honest(device):
    def world_at(time):
        way = max(time - 0.5, 0) ** 2  # at 2 m/s²
        return [FLOOR, box("wall", 30, 0, (0.3, 40, 4)), box("car", 9 + way, 3, (4.4, 1.8, 1.3), 0.2)]

    steps = cast_drive(Chain("road", device), 22, world_at, "64 beams", lambda _: pose(z=1.8))
    errors = np.array([velocity_of(step, "car")[0] for step in steps]) - (np.arange(22) / 5 - 1).clip(0)
    assert (abs(errors) < [3 * step.tracks.velocity_stddev[step.row_of("car")] for step in steps]).all()
    assert abs(errors[14:]).max() < 0.4


def test_the_uncertainty_covers_the_errors_of_a_real_queue(device, assets):
    """Of every label with a track on it, near and far, moving or not."""
    tools, folder, chain = scorer(assets), assets / "data/drives/lyft_a005", Chain("road", device)
    errors = []  # in standard deviations
    for frame in tools["read_drive"](folder)["frames"]:
        found = chain.objects(tools["read_scan"](folder / frame["scan"]), frame["stamp"], frame["pose"])
        for label in frame["objects"]:
            if (on_it := np.flatnonzero(tools["inside"](found.boxes, label["box"], 0.5))).size:
                error = np.subtract(found.tracks.velocities[on_it[0]], label["velocity"])
                errors.append(np.hypot(*error[:2]) / found.tracks.velocity_stddev[on_it[0]])
    print(len(errors), np.percentile(errors, [50, 95, 99]), np.mean(np.less(errors, 3)))
    assert len(errors) > 500
    assert np.mean(np.less(errors, 3)) >= 0.95
