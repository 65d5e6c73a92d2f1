import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import data, references

from gpu_perception import Cloud, EuclideanClusterer


@pytest.fixture(scope="module")
def shared_clusterer(device):
    return EuclideanClusterer(device=device)


@pytest.fixture
def cluster(shared_clusterer):
    """One clusterer serves every test, so each also shows that nothing is left from the frame before."""

    def run(points, labels=None, **settings):
        defaults = {"tolerance": 0.5, "min_points": 1, "max_points": 0, "skip_ground": True, "min_range": 0.1}
        shared_clusterer.update(**defaults | settings)
        return shared_clusterer(points, labels=labels)

    return run


def scatter(count, seed=0):
    """About as dense as it takes for clusters of every size to form."""
    return (
        np.random.default_rng(seed)
        .uniform(1, 1 + 0.62 * max(count, 1) ** (1 / 3), (count, 3))
        .astype(np.float32)
    )


@pytest.mark.parametrize("name", data.ALL_SCANS)
@pytest.mark.long
def test_real_scans_give_scipys_partition(cluster, assets, name):
    points = data.read_scan(assets, name)
    clusters = cluster(points)
    np.testing.assert_array_equal(clusters.labels, references.cluster_ids(points, 0.5))
    if name == "kitti/000000":
        assert len(clusters) == 1053


@pytest.mark.parametrize(
    "count", [5000, 0, 1, 2, 31, 32, 33, 255, 256, 257, 1023, 1024, 1025, 6250, 6400, 6401, 3]
)
def test_any_count_after_any_other(cluster, count):
    points = scatter(count, seed=count)
    np.testing.assert_array_equal(cluster(points).labels, references.cluster_ids(points, 0.5))


@given(
    seed=st.integers(0, 2**16),
    tolerance=st.sampled_from([0.01, 0.3, 0.5, 1.0, 7.0]),
    offset=st.sampled_from([0, -3, 1e3, -1e5, 4e6, 2e7, 1e12]),
    lattice=st.sampled_from([0, 0.5, 1, 3**-0.5]),
)
def test_random_clouds_anywhere_give_scipys_partition(cluster, seed, tolerance, offset, lattice):
    points = scatter(300, seed) * 2.0
    if lattice:  # puts pairs at the very tolerance, and points on the cells' edges
        points = np.round(points / lattice) * lattice
    points = (points * tolerance + np.array([offset, -offset, 0])).astype(np.float32)
    expected = references.cluster_ids(points, tolerance)
    np.testing.assert_array_equal(cluster(points, tolerance=tolerance).labels, expected)


def test_points_exactly_the_tolerance_apart_are_not_joined(cluster):
    points = [[1, 0, 0], [1.5, 0, 0], [2 - 2**-23, 0, 0]]
    assert cluster(np.array(points, np.float32)).labels.tolist() == [1, 0, 0]


def test_size_limits_are_inclusive_and_oversized_clusters_are_counted(cluster):
    points = np.vstack([data.blobs([[3 * size, 0, 0]], size) for size in (4, 5, 8, 9, 20)])
    clusters = cluster(points, min_points=5, max_points=8)
    assert clusters.labels.tolist() == [-1] * 4 + [1] * 5 + [0] * 8 + [-1] * 29
    assert (clusters.sizes.tolist(), clusters.oversized) == ([8, 5], 2)


def test_sizes_centroids_classes_and_scores(cluster):
    points = scatter(4000)
    labels = np.random.default_rng(1).choice([10, 30, 2**32 - 1], len(points))
    clusters = cluster(points, labels, min_points=2)
    assert len(clusters) > 100
    for number in range(len(clusters)):
        members = clusters.labels == number
        values, votes = np.unique(labels[members], return_counts=True)
        assert clusters.sizes[number] == members.sum()
        assert clusters.classes[number] == values[votes.argmax()]
        assert clusters.scores[number] == pytest.approx(votes.max() / members.sum())
        np.testing.assert_allclose(
            clusters.centroids[number], points[members].mean(axis=0, dtype=float), rtol=1e-6
        )


def test_result_types_with_and_without_clusters(cluster):
    for points, m in (data.blobs([[5, 0, 0]]), 1), (np.empty((0, 3)), 0):
        c = cluster(points)
        assert [(a.dtype.name, a.shape) for a in (c.labels, c.sizes, c.centroids, c.boxes, c.scores)] == [
            ("int32", (len(points),)),
            ("int32", (m,)),
            ("float32", (m, 3)),
            ("float32", (m, 7)),
            ("float32", (m,)),
        ]
        assert (c.classes.tolist(), c.scores.tolist()) == ([0] * m, [1] * m)


def test_boxes_hold_their_points_tightly(cluster):
    points = scatter(2000)
    clusters = cluster(points)
    for number, (*centre, length, width, height, yaw) in enumerate(clusters.boxes):
        dx, dy, dz = (points[clusters.labels == number] - centre).T
        local = np.array([dx * np.cos(yaw) + dy * np.sin(yaw), dy * np.cos(yaw) - dx * np.sin(yaw), dz])
        np.testing.assert_allclose(local.max(axis=1), np.array([length, width, height]) / 2, atol=1e-5)
        np.testing.assert_allclose(local.min(axis=1), -np.array([length, width, height]) / 2, atol=1e-5)


def test_one_point_and_collinear_clusters_have_finite_boxes(cluster):
    points = np.array([[1, 0, 0], [1.25, 0, 0], [1.5, 0, 0], [9, 8, 7]], np.float32)
    np.testing.assert_allclose(cluster(points).boxes, [[1.25, 0, 0, 0.5, 0, 0, 0], [9, 8, 7, 0, 0, 0, 0]])


def test_ground_is_left_out_by_argument_or_by_field(cluster):
    points = np.array([[1, 0, 0], [1.4, 0, 0], [1.8, 0, 0]], np.float32)
    labels = np.array([10, 40, 30], np.uint32)
    labelled = Cloud.from_array(np.rec.fromarrays([*points.T, labels.astype("u2")], names="x,y,z,label"))
    assert cluster(points, labels).labels.tolist() == cluster(labelled).labels.tolist() == [0, -1, 1]
    assert cluster(labelled, skip_ground=False).labels.tolist() == [0, 0, 0]


def test_invalid_points_keep_their_place(cluster):
    points = np.array([[np.nan, 1, 1], [2, 0, 0], [0, np.inf, 0], [0.09, 0, 0], [0.1, 0, 0], [2, 0, -np.inf]])
    assert cluster(points).labels.tolist() == [-1, 0, -1, -1, 1, -1]


def test_50000_points_at_the_origin_make_no_cluster(cluster):
    clusters = cluster(np.vstack([np.zeros((50_000, 3)), data.blobs([[5, 0, 0]])]))
    assert clusters.sizes.tolist() == [12]


@pytest.mark.long
def test_70000_blobs_are_70000_clusters_in_order(cluster):
    centres = 2.0 * np.stack(np.unravel_index(np.arange(70_000), (50, 40, 35)), axis=1) + 1
    points = np.vstack([data.blobs(centres, size=2), centres[::3]]).astype(np.float32)
    clusters = cluster(points)
    assert len(clusters) == 70_000
    np.testing.assert_array_equal(clusters.labels, references.cluster_ids(points, 0.5))


def test_far_outliers_with_a_fine_tolerance(cluster):
    far = [
        [1e6, 0, 0],
        [1e6, 0.005, 0],
        [1e6 + 0.0625, 0, 0],
        [3e38, -3e38, 1],
        [3e38, -3e38, 1.005],
        [-3e38, 0, 0],
    ]
    points = np.vstack([scatter(2000) / 50 + 1, far]).astype(np.float32)
    clusters = cluster(points, tolerance=0.01)
    np.testing.assert_array_equal(clusters.labels, references.cluster_ids(points, 0.01))
    assert np.isfinite(clusters.boxes[:, 3:]).all()


def test_a_million_identical_points(cluster):
    assert cluster(np.ones((1_000_000, 3), np.float32)).sizes.tolist() == [1_000_000]


def test_one_long_chain(cluster):
    steps = np.random.default_rng(0).permutation(200_000)
    assert cluster(np.outer(1 + steps, [0.25, 0.25, 0.25])).sizes.tolist() == [200_000]


@pytest.mark.parametrize("direction", [(1, 0, 0), (1, 1, 1)])
@pytest.mark.parametrize("bridged", [False, True])
def test_two_dense_balls_just_over_the_tolerance_apart(cluster, direction, bridged):
    rng, axis = np.random.default_rng(0), np.array(direction) / np.linalg.norm(direction)
    balls = rng.standard_normal((2, 30_000, 3))
    balls *= 0.1 * rng.random((2, 30_000, 1)) ** (1 / 3) / np.linalg.norm(balls, axis=2, keepdims=True)
    balls[1] += 0.701 * axis
    # Only this one pair of points can be close.
    balls[:, 20_000] = np.outer([0.1, 0.5995 if bridged else 0.601], axis)
    sizes = cluster(balls.reshape(-1, 3) + 5).sizes.tolist()
    assert sizes == ([60_000] if bridged else [30_000, 30_000])


def test_results_outlive_the_next_frame(cluster):
    first = cluster(scatter(500))
    before = [array.copy() for array in (first.labels, first.sizes, first.boxes)]
    cluster(scatter(500, seed=1))
    for array, copy in zip((first.labels, first.sizes, first.boxes), before, strict=True):
        np.testing.assert_array_equal(array, copy)


@pytest.mark.parametrize(
    ("labels", "cause"), [(np.zeros(3), r"shape \(4,\)"), (np.zeros(4, bool), "class ids")]
)
def test_bad_labels_are_refused(cluster, labels, cause):
    with pytest.raises(ValueError, match=cause):
        cluster(scatter(4), labels)
