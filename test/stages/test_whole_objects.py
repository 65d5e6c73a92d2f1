"""The settings that make whole objects of clusters, and the presets that use them."""

import cv2
import numpy as np
import pytest
from support import data, rigs
from support.data import pose
from support.drives import Chain, Step, cast_drive, stage
from support.references import assert_identical
from support.worlds import FLOOR, box, cast, person, random_scene, room

from gpu_perception import Cloud, Clusters, EuclideanClusterer, FrameError, LidarSegmenter, SettingError
from gpu_perception.frames.labels import STRUCTURE
from gpu_perception.gpu.arrays import to_host
from gpu_perception.lidar.clustering.own_body import OwnBody
from gpu_perception.pipelines.parameters import PRESETS


def look(device, world, sensor="64 beams", height=1.8, **settings):
    view = cast([FLOOR, *world], sensor, pose(z=height))
    labels = np.where(view.heights < 0.15, 49, 99)
    clusters = EuclideanClusterer(device=device, **settings)(view.points, labels, heights=view.heights)
    return Step(view.names, clusters, None)


def pieces(step, name):
    return len(set(step.clusters.labels[step.names == name]) - {-1})


def car(x, y, name="car", **angles):
    return box(name, x, y, (4.4, 1.8, 1.3), 0.2, **angles)


def test_the_tolerance_and_min_points_follow_the_range(device):
    world = [
        *person(3, 0),
        *person(3, 0.9),
        box("far", 0, 30, (1, 1, 3)),
        box("farther", -65, 0, (0.5, 1.5, 2.5)),
    ]
    fixed, scaled = (
        look(device, world, "16 beams", tolerance=0.3, angular_tolerance=angle) for angle in (0, 2.2)
    )
    assert [pieces(scaled, name) for name in ("person", "far", "farther")] == [2, 1, 1]
    assert (pieces(fixed, "person"), pieces(fixed, "far") != 1, pieces(fixed, "farther")) == (2, True, 0)


def test_both_sides_of_a_shadow_are_joined_but_not_those_of_a_gap(device):
    shadowed = [car(0, 10), box("pole", 0, 3, (0.25, 0.25, 3))]
    apart = [box("crates", x, 10, (1.8, 1, 1.3)) for x in (-1.3, 1.3)]
    assert pieces(look(device, shadowed), "car") == 2
    assert pieces(look(device, shadowed, join_gap=0.5), "car") == 1
    assert pieces(look(device, apart, join_gap=0.5), "crates") == 2


def test_a_roof_joins_its_car_but_a_person_and_the_next_car_do_not(device):
    body, roof = box("car", 7.5, 0, (3.4, 1.8, 0.7), 0.2), box("car", 7.8, 0, (2, 1.6, 0.2), 1.35)
    world = [body, roof, *person(7, 1.55), car(8, -2.9, "next")]
    assert pieces(look(device, world, "128 beams", 1.2, tolerance=0.3), "car") > 1
    joined = look(device, world, "128 beams", 1.2, tolerance=0.3, join_gap=0.5)
    assert (pieces(joined, "car"), joined.purity("person"), joined.purity("car")) == (1, 1, 1)


def test_boxes_reach_down_to_the_ground_unless_a_robot_could_pass_under(device):
    world = [box("car", 8, 0, (4, 2, 1), 0.5), box("sign", 0, 8, (2, 0.1, 1), 2.2)]
    plain, step = look(device, world), look(device, world, extend_to_ground=True)
    boxes = step.clusters.boxes[[step.row_of("car"), step.row_of("sign")]]
    np.testing.assert_allclose(boxes[:, 2] - boxes[:, 5] / 2 + 1.8, [0, 2.25], atol=0.06)
    tops = (one.clusters.boxes[:, 2] + one.clusters.boxes[:, 5] / 2 for one in (plain, step))
    np.testing.assert_allclose(*tops, atol=1e-5)


def test_size_limits(device):
    world = [
        *person(5, 0),
        box("van", 0, 6, (5, 2, 2)),
        box("kerb", -4, 0, (0.3, 0.6, 0.35)),
        box("mast", 0, -9, (0.4, 0.4, 5)),
    ]
    step = look(device, world, min_size=(0.2, 1), max_size=(1.2, 2.2))
    assert (set(step.names[step.clusters.labels >= 0]), step.clusters.oversized) == ({"person"}, 2)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"min_size": [1]}, "a length and a height"), ({"min_size": [1, 1], "max_size": [2, 0.5]}, "is below")],
)
def test_wrong_size_limits_are_refused(settings, cause):
    with pytest.raises(SettingError, match=cause):
        EuclideanClusterer(**settings)


def test_footprints_are_opencvs_hulls_from_the_same_corner_on(device):
    rng = np.random.default_rng(0)
    grid = np.stack(np.meshgrid(range(9), range(9), [0]), axis=-1).reshape(-1, 3) / 8
    angles = rng.uniform(0, 2 * np.pi, 3000)
    ring = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    shapes = [grid, grid[:9], grid[::9], grid[::10], grid[:1], np.zeros((600, 3)), ring]
    shapes += [rng.uniform(0, 0.25, (count, 3)) for count in (2, 3, 33, 257, 5000)]
    points = rng.permutation(np.vstack([np.add(shape, (5 * i + 5, 0, 0)) for i, shape in enumerate(shapes)]))
    clusters = EuclideanClusterer(device=device, min_points=1)(points := points.astype(np.float32))
    assert len(clusters) == len(shapes)
    for number, hull in enumerate(clusters.footprints()):
        expected = cv2.convexHull(points[clusters.labels == number, :2].copy())[:, 0]
        assert hull[0].tolist() == max(expected.tolist())
        assert cv2.contourArea(hull, oriented=True) == pytest.approx(cv2.contourArea(expected), rel=1e-5)
        if len(expected) < 100:  # OpenCV rounds, and leaves out some of the ring's corners
            assert sorted(hull.tolist()) == sorted(np.unique(expected, axis=0).tolist())


def test_a_footprint_leaves_out_the_robot_that_a_bent_walls_box_covers(device):
    world = [box("wall", 6, 3, (12, 0.2, 2)), box("wall", 12, -2, (0.2, 10, 2))]
    view, to_target = cast(world, "64 beams", pose(3, -4, 1)), pose(3, -4, 1)
    clusters = EuclideanClusterer(device=device, tolerance=1)(view.points, transform=to_target)
    (hull,), (x, y, _, length, width, _, yaw) = clusters.footprints(), clusters.boxes[0].tolist()
    outline = cv2.boxPoints(((x, y), (length, width), np.degrees(yaw)))
    assert cv2.pointPolygonTest(outline, (3, -4), False) > 0 > cv2.pointPolygonTest(hull, (3, -4), False)
    assert cv2.contourArea(hull, oriented=True) > 0
    places = data.moved(view.points, to_target)[:, :2].tolist()
    assert min(cv2.pointPolygonTest(hull, place, True) for place in places) > -1e-4
    with pytest.raises(FrameError, match="footprints need the points"):
        Clusters(*[None] * 7).footprints()


def test_the_vehicles_own_bonnet_goes_and_what_stands_beside_it_stays(device):
    world = [box("own", 1.5, 0, (1.2, 1.6, 0.1), 0.95), *person(0, 1.5), box("dog", -2, 0, (0.3, 0.6, 0.55))]
    step = look(device, world, "128 beams", ego_radius=2.4)
    assert set(step.names[step.clusters.labels >= 0]) == {"person", "dog"}


def test_ego_radius_keeps_nuscenes_own_returns_out(device, assets):
    points = np.fromfile(assets / "data/nuscenes_frame/LIDAR_TOP.pcd.bin", np.float32).reshape(-1, 5)[:, :4]
    chains = (Chain("road", device, ego_radius=radius) for radius in (0, 2.4))
    nearest = [np.hypot(*chain(points, 0)[0].boxes.T[:2]).min() for chain in chains]
    assert nearest[0] < 0.5 < 3 < nearest[1]


def aisle(gap):
    racks = [box("rack", 4 + 3.1 * i, y, (3, 1, 2.4)) for i in range(-2, 4) for y in (-2, 2)]
    return lambda t: [*room(40, 12, 5), *racks, *person(8 - 1.2 * t, 1.275 - max(gap, 0.8 - 0.5 * t))]


def assert_walks_alone(steps, purity):
    assert len({step.tracks.ids[step.row_of("person")] for step in steps}) == 1
    assert min(step.purity("person") for step in steps) >= purity
    assert set().union(*(step.things_moving() for step in steps)) == {"person"}
    velocities = [step.tracks.velocities[step.row_of("person")] for step in steps[18:]]
    np.testing.assert_allclose(velocities, [[-1.2, 0, 0]] * len(velocities), atol=0.3)


@pytest.mark.parametrize("sensor", ["16 beams", "64 beams"])
@pytest.mark.parametrize(("gap", "purity"), [(0.3, 1), (0.12, 0.6)])
@pytest.mark.long
def test_a_walker_beside_a_rack_keeps_an_id_of_his_own(device, sensor, gap, purity):
    assert_walks_alone(
        cast_drive(Chain("indoor", device), 40, aisle(gap), sensor, lambda t: pose(0.5 * t, z=0.6)), purity
    )


def test_it_is_part_movers_that_keeps_him_apart(device):
    chain = Chain("indoor", device, part_movers=False)
    assert cast_drive(chain, 26, aisle(0.12), "64 beams", lambda _: pose(z=0.6))[-1].purity("person") < 0.5


def test_wrong_movers_are_refused(device):
    with pytest.raises(FrameError, match="movers must be boxes"):
        EuclideanClusterer(device=device)(data.small_street(), movers=[[1, 2, 3]])


@pytest.mark.parametrize("remember", [False, True])
def test_a_car_keeps_its_size_when_its_side_is_hidden(device, remember):
    def world_at(time):
        return [FLOOR, car(6, 6), *[box("screen", 4, 3, (1.3, 0.1, 3))] * (time > 0.45)]

    chain = Chain("road", device, remember_size=remember)
    steps = cast_drive(chain, 8, world_at, "64 beams", lambda _: pose(z=1.8))
    before, after = (step.tracks.boxes[step.row_of("car")] for step in (steps[4], steps[-1]))
    assert before[3] > 4
    assert np.allclose(after[[0, 1, 3, 4]], before[[0, 1, 3, 4]], atol=0.5) == remember


def test_indoor_finds_five_people_as_two_pairs_who_touch_and_one_alone(device, assets):
    points, to_floor = data.read_room(assets, "five_people")
    boxes = Chain("indoor", device)(points, 0, to_target=to_floor)[0].boxes
    np.testing.assert_allclose(boxes[:3, [3, 5]], [[0.9, 1.8], [1.1, 1.8], [0.55, 1.8]], atol=0.1)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("preset", PRESETS.choices)
def test_a_preset_takes_whatever_a_broken_sensor_sends(device, preset):
    chain, rng, street = Chain(preset, device), np.random.default_rng(0), data.small_street()[:, :3]
    specials = np.float32([np.nan, np.inf, -np.inf, 0, 3e38, -1e19, 1e-40])
    spoilt = np.where(rng.random(street.shape) < 0.1, rng.choice(specials, street.shape), street)
    clouds = [
        street,
        street[:0],
        spoilt,
        spoilt,
        street[:1],
        street * np.nan,
        np.ones((500, 3)),
        street * 1e5,
        street,
    ]
    for frame, points in enumerate(clouds):
        clusters, tracks = chain(points, frame / 10, pose(1e7 * (frame == 3)))
        assert {len(column) for column in vars(tracks).values()} == {
            len(clusters),
            len(clusters.footprints()),
        }
        assert np.isfinite([tracks.age, tracks.velocity_stddev, tracks.heading, *tracks.velocities.T]).all()
    np.testing.assert_array_equal(clusters.labels, Chain(preset, device)(street, 0)[0].labels)


def assert_devices_agree(points, to_target, preset, movers=(), **changes):
    ground = LidarSegmenter(device="cpu")(points, transform=to_target)
    ours, reference = (
        stage(EuclideanClusterer, preset, device, **changes)(
            points, ground.labels, to_target, heights=ground.heights, movers=movers
        )
        for device in ("cuda", "cpu")
    )
    for name in "labels", "sizes", "classes", "scores":
        assert_identical(getattr(ours, name), getattr(reference, name))
    assert_identical(ours.sweep.parted, reference.sweep.parted)
    assert ours.oversized == reference.oversized
    np.testing.assert_array_equal(to_host(ours.sweep.xyz), reference.sweep.xyz)
    np.testing.assert_allclose(ours.boxes, reference.boxes, atol=1e-4)


@pytest.mark.cuda
@pytest.mark.parametrize("seed", range(12))
def test_both_devices_make_the_same_objects(seed):
    world, sensor, mount, _ = random_scene(seed)
    points = cast(world, sensor, mount).points
    places = data.moved(points, mount)[:: len(points) // 20]
    movers = np.column_stack([places, np.tile([1, 0.6, 1.8, seed], (len(places), 1))])[: 20 * (seed % 2)]
    changes = [{}, {"max_size": (4, 2), "min_size": (0.1, 0.1)}, {"use_height": False}, {"max_points": 900}]
    assert_devices_agree(points, mount, ["road", "indoor", None][seed % 3], movers, **changes[seed % 4])


@pytest.mark.cuda
@pytest.mark.parametrize("name", data.ALL_SCANS)
def test_both_devices_make_the_same_objects_of_real_scans(assets, name):
    assert_devices_agree(data.read_scan(assets, name), None, "road")


@pytest.mark.parametrize("yaw", [0, 30])
def test_a_room_is_cut_into_structure_that_leaves_its_floor_free(device, yaw):
    view = cast([*room(8, 6, 2.6), box("crate", 2, 1, (0.8, 0.8, 1))], "32 beams", pose(z=0.6, yaw=yaw))
    found = Chain("indoor", device).objects(view.points, to_target=pose(z=0.6))
    areas = dict.fromkeys(found.names, 0)
    for name, (_, _, _, length, width, _, _) in zip(found.names, found.boxes.tolist(), strict=True):
        areas[name] += length * width
    assert areas.keys() == {"structure", "object"}
    assert areas["object"] < 1
    assert areas["structure"] < 0.1 * 8 * 6


def test_a_lorry_is_one_object_across_the_gap_behind_its_cab(device):
    world = [box("lorry", 12, 5, (2.2, 2.4, 2.6), 0.5), box("lorry", 5, 5, (10.4, 2.4, 3), 0.5)]
    assert pieces(look(device, world), "lorry") > pieces(look(device, world, join_gap=0.5), "lorry") == 1


@pytest.mark.long
def test_someone_who_comes_along_a_wall_is_parted_from_it(device):
    steps = cast_drive(
        Chain("indoor", device),
        20,
        lambda t: [*room(12, 6, 2.6), *person(t - 3, 2.55)],
        "32 beams",
        lambda _: pose(z=0.8),
    )[10:]
    assert min(step.purity("person") for step in steps) > 0.9
    velocities = [step.tracks.velocities[step.row_of("person")] for step in steps]
    np.testing.assert_allclose(velocities, [[1, 0, 0]] * len(steps), atol=0.4)


def test_a_fences_corner_is_no_thing_though_it_has_a_cars_size(device):
    fence = [box("fence", 8, 1.25, (0.05, 2.5, 1.5)), box("fence", 6.5, 2.5, (3, 0.05, 1.5))]
    step = look(device, [*fence, car(0, -8)], cut_structure=True)
    fences = np.unique(step.clusters.labels[step.names == "fence"])
    assert set(step.clusters.classes[fences[fences >= 0]]) == {STRUCTURE}
    assert step.clusters.classes[step.row_of("car")] != STRUCTURE


def test_two_legs_in_a_lasers_scan_are_one_person(device):
    legs = [box("person", 3, y, (0.14, 0.14, 0.9)) for y in (-0.22, 0.22, 1.5, 1.9)]
    scan = rigs.laser([*room(12, 8, 3), *legs], pose(z=0.3)).data.to_cloud()
    boxes = Chain("indoor", device).objects(scan).boxes
    in_the_room = (np.abs(boxes[:, :2]) < 3.5).all(axis=1)
    assert sorted(boxes[in_the_room, 1]) == pytest.approx([0, 1.7], abs=0.05)


@pytest.mark.parametrize("parts", [1, 3, 20])
def test_what_rides_along_is_left_out_and_the_rest_is_numbered_anew(device, parts):
    rng, angles = np.random.default_rng(0), np.linspace(0, 2 * np.pi, parts, endpoint=False)
    near = np.column_stack([2 * np.cos(angles), 2 * np.sin(angles), 0 * angles])
    # Sizes alternate, so that the parts' rows lie between the others'.
    blobs = [
        (place * (1 if is_own else 5) + rng.uniform(-0.02, 0.02, (20 + 2 * i + is_own, 3)), is_own)
        for i, place in enumerate(near)
        for is_own in (False, True)
    ]
    points = np.vstack([blob for blob, _ in blobs]).astype(np.float32)
    is_own = np.concatenate([np.full(len(blob), own) for blob, own in blobs])
    clusterer, own_body = EuclideanClusterer(device=device, tolerance=0.2), OwnBody(device)
    cloud = Cloud.from_array(points).to_device() if device == "cuda" else points
    found = [own_body.leave_out(clusterer(cloud, boxes_on_host=True), step=1) for _ in range(3)]
    assert list(map(len, found)) == [2 * parts, 2 * parts, parts]
    others, labels = clusterer(points[~is_own]), to_host(found[-1].labels)
    assert (labels[is_own] == -1).all()
    np.testing.assert_array_equal(labels[~is_own], others.labels)
    np.testing.assert_allclose(found[-1].boxes, others.boxes, atol=1e-5)
