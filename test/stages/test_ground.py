import numpy as np
import pytest
from support import data, models, worlds
from support.references import assert_identical

from gpu_perception import EuclideanClusterer, LidarSegmenter
from gpu_perception.io import scene


@pytest.fixture(scope="module")
def segment(device):
    return LidarSegmenter(device=device)


@pytest.mark.parametrize("name", data.LABELLED_SCANS)
def test_f1_on_real_scans(segment, assets, name):
    found = segment(data.read_scan(assets, name)).ground
    assert data.ground_f1(found, data.read_labels(assets, name)[0]) >= 0.98


# The least F1 and the most lost. Patchwork++ has 0.989, 4.0%; 0.954, 4.0%; 0.902, 6.7% and 0.938, 5.6%.
REACHED = {
    "KITTI": (0.990, 0.024),
    "PandaSet 001": (0.965, 0.011),
    "PandaSet 002": (0.975, 0.011),
    "nuScenes": (0.985, 0.038),
}


@pytest.mark.parametrize("name", REACHED)
def test_f1_and_lost_on_each_labelled_set(segment, assets, name):
    labelled, scores = data.GROUND_SETS[name], []
    for points, labels in labelled.scans(assets):
        result = segment(points)
        scores.append(labelled.score(result.ground, result.obstacles, labels))
        assert segment.warnings == {}
    f1, lost = np.mean(scores, axis=0)
    print(f"F1 {f1:.4f}, lost {lost:.2%}")
    assert (f1 >= REACHED[name][0], lost <= REACHED[name][1]) == (True, True)


@pytest.mark.parametrize("floor_height", [None, 0])
@pytest.mark.parametrize(("name", "recall"), [("office1", 0.85), ("five_people", 0.93), ("room_scan1", 0.9)])
def test_real_rooms_keep_their_furniture_and_people(device, assets, name, recall, floor_height):
    points, to_floor = data.read_room(assets, name)
    segment = LidarSegmenter(device=device, floor_height=floor_height)
    result, z = segment(points, transform=to_floor), data.moved(points, to_floor)[:, 2]
    print(f"floor recall {result.ground[abs(z) < 0.04].mean():.3f}, highest {z[result.ground].max():.2f} m")
    assert result.obstacles[(z > 0.25) & result.valid].all()
    assert result.ground[abs(z) < 0.04].mean() > recall
    assert np.median(abs(result.heights - z)[result.valid]) < 0.05
    assert segment.warnings == {}


def beams_of(points):
    """KITTI stores one beam's turn after another."""
    bearings = np.arctan2(points[:, 1], points[:, 0]) % (2 * np.pi)
    return np.concatenate([[0], np.cumsum(np.diff(bearings) < -np.pi)])


def raised(points, by):
    return points + np.outer(by, [0, 0, 1, 0])


CHANGES = {
    "as it is": lambda p: (p, ...),
    "every second beam": lambda p: (p, beams_of(p) % 2 == 0),
    "every fourth beam": lambda p: (p, beams_of(p) % 4 == 0),
    "no pattern": lambda p: (p, np.random.default_rng(0).random(len(p)) < 0.2),
    "a forward wedge": lambda p: (p, p[:, 0] > 1.5 * np.abs(p[:, 1])),
    "1 m higher": lambda p: (raised(p, -1), ...),
    "in a frame on the road": lambda p: (p + np.float32([1, 0, 1.75, 0]), ...),
    "pitched 12°": lambda p: (data.moved(p, data.pose(pitch=12)), ...),
    "pitched 5°": lambda p: (data.moved(p, data.pose(pitch=5)), ...),
    "rolled 5°": lambda p: (data.moved(p, data.pose(roll=-5)), ...),
    "hills": lambda p: (raised(p, 0.2 * (p[:, 0] - 6).clip(0) - 0.15 * (-p[:, 0] - 5).clip(0)), ...),
    "rough": lambda p: (raised(p, 0.3 * np.sin(p[:, 0] / 1.7) * np.cos(p[:, 1] / 2.1)), ...),
    "ditches": lambda p: (raised(p, -0.4 * (1.5 - np.abs(np.abs(p[:, 1]) - 5)).clip(0, 1)), ...),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_f1_with_other_sensors_mountings_and_terrain(segment, assets, change):
    scores = []
    for name in data.LABELLED_SCANS:
        points, kept = change(data.read_scan(assets, name))
        scores.append(data.ground_f1(segment(points[kept]).ground, data.read_labels(assets, name)[0][kept]))
    print(np.round(scores, 4), f"mean {np.mean(scores):.4f}")
    assert min(scores) >= 0.96
    if change is CHANGES["as it is"]:
        assert np.mean(scores) >= 0.987  # Patchwork++


def test_reflections_under_the_road_do_not_lift_the_ground(segment):
    scan, rng = scene.cast(0, columns=1024), np.random.default_rng(0)
    spots = scan.points[rng.choice(np.flatnonzero(scan.labels == scene.ROAD), 12), :3]
    ghosts = [
        scan.points[np.linalg.norm(scan.points[:, :3] - spot, axis=1) < 0.4] * rng.uniform(1.3, 3)
        for spot in spots
    ]
    found = segment(np.vstack([scan.points, *ghosts])).ground[: len(scan.points)]
    assert data.ground_f1(found, scan.labels) >= 0.97


@pytest.mark.parametrize("share", [0.05, 0.4])
def test_returns_from_under_a_wet_road_are_neither_ground_nor_objects(segment, device, share):
    scan, rng = scene.cast(0, columns=1024), np.random.default_rng(0)
    road = scan.labels == scene.ROAD
    mirrored, points = road & (rng.random(len(road)) < share), scan.points[:, :3].copy()
    points[mirrored] *= rng.uniform(1.4, 2, (mirrored.sum(), 1)).astype(np.float32)
    result = segment(points)
    assert (result.labels[mirrored] == 999).mean() > 0.97
    assert not (result.ground | result.obstacles)[result.labels == 999].any()
    assert result.ground[road & ~mirrored].mean() > 0.99
    for skip_ground in True, False:
        clusters = EuclideanClusterer(min_points=1, skip_ground=skip_ground, device=device)(
            points, result.labels
        )
        assert set(clusters.labels[result.labels == 999] < 0) == {skip_ground}


def test_a_real_road_stays_ground_around_puddles_that_return_only_reflections(segment, assets):
    points, road = data.read_scan(assets, "kitti/000000"), data.read_labels(assets, "kitti/000000")[0] == 40
    puddles = road & (np.sin(points[:, 0]) * np.cos(1.3 * points[:, 1]) > 0.4)
    points[puddles] *= 1.4
    result = segment(points)
    assert result.ground[road & ~puddles].mean() > 0.99
    assert (result.labels[puddles] == 999).mean() > 0.95


@pytest.mark.parametrize("model", [False, True])
def test_heights_follow_a_hill_with_and_without_a_network(network_device, tmp_path, model):
    scan = scene.cast(0, columns=1024)
    segment = LidarSegmenter(models.lidar_folder(tmp_path) if model else "", device=network_device)
    points = raised(scan.points, 0.08 * (scan.points[:, 0] - 5).clip(0)).astype(np.float32)
    heights = segment(points).heights
    over_the_road = (abs(points[:, 1]) < 7) & (abs(points[:, 0]) < 25)
    errors = abs(heights - (scan.points[:, 2] + 1.73))[over_the_road]
    assert (np.percentile(errors, [50, 99]) < [0.02, 0.15]).all()
    assert_identical(heights, LidarSegmenter(device="cpu")(points).heights)


def test_a_transform_levels_a_camera_that_looks_down(segment):
    scan, mounting = scene.cast(0, columns=1024), data.pose(500, -300, 20, roll=-120, yaw=-90)
    seen = data.moved(scan.points, np.linalg.inv(data.pose(roll=-120, yaw=-90)))
    assert data.ground_f1(segment(seen).ground, scan.labels) < 0.8
    assert (segment(seen, transform=mounting).ground == segment(scan.points).ground).mean() > 0.999


@pytest.mark.parametrize(("beams", "height"), [(64, 1.73), (16, 0.5), (32, 3.0), (128, 2.73)])
def test_f1_on_the_street_at_any_height(segment, beams, height):
    scan = scene.cast(0, beams=beams, columns=1024, height=height)
    assert data.ground_f1(segment(scan.points).ground, scan.labels) >= 0.97


def test_the_order_of_the_points_does_not_matter(segment):
    points = data.small_street()
    order = np.random.default_rng(0).permutation(len(points))
    np.testing.assert_array_equal(segment(points[order]).labels, segment(points).labels[order])
    np.testing.assert_array_equal(segment(points[order]).heights, segment(points).heights[order])


def test_labels_scores_and_invalid_points(segment):
    invalid = [[0, 0, 0, 1], [np.nan, 1, 1, 1], [np.inf, 0, 0, 1]]
    result = segment(np.vstack([invalid, [[0, 0, 5, np.nan], [3e38, -3e38, 3e38, 0]], data.small_street()]))
    assert result.labels[:5].tolist() == [0, 0, 0, 99, 99]
    assert set(result.labels[3:].tolist()) == {49, 99}
    assert_identical(result.ground, result.labels == 49)
    assert_identical(result.scores, (result.labels > 0).astype(np.float32))
    assert (result.labels.dtype, result.heights.dtype) == (np.uint32, np.float32)
    assert_identical(np.isnan(result.heights), ~result.valid)


def test_a_wall_alone_has_no_ground(segment):
    y, z = np.mgrid[-2:2:0.02, -1:1:0.05].reshape(2, -1)
    assert not segment(np.column_stack([np.full_like(y, 4), y, z])).ground.any()


def test_an_empty_cloud(segment):
    assert segment(np.empty((0, 4), np.float32)).labels.shape == (0,)


def assert_both_devices_agree(clouds, **settings):
    """`clouds` are pairs of points and a transform."""
    segmenters = [LidarSegmenter(device=device, **settings) for device in ("cpu", "cuda")]
    for points, transform in clouds:
        on_cpu, on_gpu = (segment(points, transform=transform) for segment in segmenters)
        assert_identical(on_gpu.labels, on_cpu.labels)
        assert_identical(on_gpu.heights, on_cpu.heights)
        assert segmenters[0].warnings == segmenters[1].warnings


OTHER_SETTINGS = [
    {},
    {"max_slope": 0.33, "ground_thickness": 0.07},
    {"floor_height": 0},
    {"floor_height": -1.8},
]


@pytest.mark.cuda
@pytest.mark.parametrize("settings", OTHER_SETTINGS)
def test_both_devices_agree_on_every_point_of_the_real_scans(assets, settings):
    scans = [data.read_scan(assets, name) for name in data.ALL_SCANS]
    scans += [points for labelled in data.GROUND_SETS.values() for points, _ in labelled.scans(assets)]
    rooms = [data.read_room(assets, name) for name in ("office1", "five_people", "room_scan1")]
    assert_both_devices_agree([(points, None) for points in scans] + rooms, **settings)


@pytest.mark.cuda
@pytest.mark.parametrize("settings", OTHER_SETTINGS)
def test_both_devices_agree_on_every_point_of_random_scenes(settings):
    scenes = map(worlds.random_scene, range(60))
    clouds = [(worlds.cast(*scene).points, scene[2] if known else None) for *scene, known in scenes]
    noise = [(np.random.default_rng(0).normal(0, size, (20_000, 3)), None) for size in (0.3, 3, 300, 1e30)]
    assert_both_devices_agree(clouds + noise, **settings)
