import numpy as np
import pytest
from support import data
from support.references import assert_identical

from gpu_perception import LidarSegmenter
from gpu_perception.io import scene


@pytest.fixture(scope="module")
def segment(device):
    return LidarSegmenter(device=device)


@pytest.mark.parametrize("name", data.LABELLED_SCANS)
def test_f1_on_real_scans(segment, assets, name):
    found = segment(data.read_scan(assets, name)).ground
    assert data.ground_f1(found, data.read_labels(assets, name)[0]) >= 0.98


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


def test_labels_scores_and_invalid_points(segment):
    invalid = [[0, 0, 0, 1], [np.nan, 1, 1, 1], [np.inf, 0, 0, 1]]
    result = segment(np.vstack([invalid, [[0, 0, 5, np.nan], [3e38, -3e38, 3e38, 0]], data.small_street()]))
    assert result.labels[:5].tolist() == [0, 0, 0, 99, 99]
    assert set(result.labels[3:].tolist()) == {49, 99}
    assert_identical(result.ground, result.labels == 49)
    assert_identical(result.scores, (result.labels > 0).astype(np.float32))
    assert result.labels.dtype == np.uint32


def test_a_wall_alone_has_no_ground(segment):
    y, z = np.mgrid[-2:2:0.02, -1:1:0.05].reshape(2, -1)
    assert not segment(np.column_stack([np.full_like(y, 4), y, z])).ground.any()


def test_an_empty_cloud(segment):
    assert segment(np.empty((0, 4), np.float32)).labels.shape == (0,)


@pytest.mark.cuda
@pytest.mark.parametrize("name", data.ALL_SCANS)
def test_both_devices_agree_on_every_point(assets, name):
    points = data.read_scan(assets, name)
    on_cpu, on_gpu = (LidarSegmenter(device=device, max_slope=0.25)(points) for device in ("cpu", "cuda"))
    np.testing.assert_array_equal(on_gpu.labels, on_cpu.labels)
