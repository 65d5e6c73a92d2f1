import numpy as np
import pytest
from support import data

from gpu_perception import LidarSegmenter
from gpu_perception.io import scene


@pytest.fixture(scope="module")
def segment(device):
    return LidarSegmenter(device=device)


@pytest.mark.parametrize("name", data.LABELLED_SCANS)
def test_f1_on_real_scans(segment, assets, name):
    found = segment(data.read_scan(assets, name)).ground
    assert data.ground_f1(found, data.read_labels(assets, name)[0]) >= 0.98


@pytest.mark.parametrize(("beams", "height"), [(64, 1.73), (16, 0.5), (32, 3.0)])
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
    np.testing.assert_array_equal(result.ground, result.labels == 49, strict=True)
    np.testing.assert_array_equal(result.scores, (result.labels > 0).astype(np.float32), strict=True)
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
