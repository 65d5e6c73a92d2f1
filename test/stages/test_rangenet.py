import numpy as np
import pytest
from support import data, models, references
from support.models import node

from gpu_perception import Cloud, LidarSegmenter, Segmentation
from gpu_perception.gpu.arrays import to_host


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return models.lidar_folder(tmp_path_factory.mktemp("mirror"))


@pytest.fixture
def segment(network_device, folder):
    return LidarSegmenter(model=folder, use_knn=False, device=network_device)


def expected_input(points):
    pixels, ranges, winners = references.project(points, 16, 256, 3, -25)
    image = np.zeros((16, 256, 5), np.float32)
    for pixel, winner in winners.items():
        image[pixel] = (
            np.float32([ranges[winner], *points[winner]]) - np.float32(models.MEANS)
        ) / np.float32(models.STDS)
    return image, pixels, ranges, winners


def intensity_seen(segment, points):
    return segment(points, probabilities=True).probabilities[:, 4] * models.STDS[4] + models.MEANS[4]


@pytest.mark.parametrize("use_knn", [False, True])
@pytest.mark.parametrize(("precision", "least"), [("fp32", 0.998), ("fp16", 0.995)])
def test_mininet_agrees_with_lidar_bonnetal(network_device, assets, use_knn, precision, least):
    if (network_device, precision) == ("cpu", "fp16"):
        pytest.skip("the CPU runs the file as it is")
    segmenter = LidarSegmenter(
        assets / "models/mininet", use_knn=use_knn, precision=precision, device=network_device
    )
    for name in "kitti/000000", "kitti_val/000000", "kitti_val/000720":
        expected = np.load(assets / f"expected/mininet-{name.replace('/', '-')}.npz")[
            "knn" if use_knn else "plain"
        ]
        agreement = (segmenter(data.read_scan(assets, name)).labels == expected).mean()
        print(f"{name}: {agreement:.4%}")
        assert agreement >= least
        assert not segmenter.warnings


def test_projection_standardisation_and_unprojection(segment):
    points = data.small_street()
    image, pixels, _, _ = expected_input(points)
    expected = np.array([image[pixel] for pixel in pixels])
    result = segment(points, probabilities=True)
    np.testing.assert_allclose(result.probabilities, expected, atol=1e-6)
    np.testing.assert_allclose(result.scores, expected.max(axis=1), atol=1e-6)
    np.testing.assert_array_equal(result.labels, np.take(models.CLASS_LABELS, expected.argmax(axis=1)))
    np.testing.assert_array_equal(result.ground, result.labels == 40)


def test_empty_pixels_are_exactly_zero(network_device, tmp_path):
    nodes = [node("ReduceSum", ["in", "axes"], ["sums"]), node("Add", ["in", "sums"], ["out"])]
    folder = models.lidar_folder(tmp_path, nodes, {"axes": np.array([2, 3])})
    segmenter = LidarSegmenter(folder, device=network_device, precision="fp32")
    segmenter(data.small_street())
    point = np.array([[24, 0, 0, 0.41]], np.float32)
    seen = segmenter(point, probabilities=True).probabilities
    np.testing.assert_allclose(seen[0], 2 * expected_input(point)[0].sum(axis=(0, 1)), atol=1e-6)


def test_points_on_the_edges_of_pixels_fall_as_in_float64(device):
    """The range image without a model: 64 × 1024, from 25° down to −25°."""
    rng, segmenter = np.random.default_rng(0), LidarSegmenter(device=device)
    rows, columns = np.mgrid[1:64:2, 1:1024:2].reshape(2, -1)  # no two points can share a pixel
    for _ in range(4):
        off_row, off_column = rng.choice([0, 1e-6, 1e-5, 1e-4, 1e-3], (2, len(rows))) * rng.normal(
            size=len(rows)
        )
        up, around = np.radians(25 - (rows + off_row) * 50 / 64), np.pi * (1 - (columns + off_column) / 512)
        rays = np.column_stack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)])
        points = (rays * rng.uniform(1, 100, (len(rays), 1))).astype(np.float32)
        labelled = Segmentation(np.full(len(points), 40, np.uint32), None, None, None)
        cloud = Cloud.from_array(points).to_device() if device == "cuda" else points
        painted = to_host(segmenter.range_image(cloud, labelled)).any(axis=2)
        assert set(zip(*np.nonzero(painted), strict=True)) == set(
            references.project(points, 64, 1024, 25, -25)[0]
        )


def test_the_nearest_point_wins_and_then_the_first(segment):
    points = np.array([[20, 0, 0, 0.1], [10, 0, 0, 0.2], [10, 0, 0, 0.3]] * 200)
    np.testing.assert_allclose(intensity_seen(segment, points), 0.2, atol=1e-6)


@pytest.mark.parametrize(
    "knn", [{}, {"knn": 7, "search": 7, "cutoff": 0}, {"knn": 20, "search": 3, "sigma": 0.5, "cutoff": 100}]
)
def test_knn_matches_a_plain_loop(network_device, folder, knn):
    points = (
        np.random.default_rng(0).uniform([-4, -4, -2, 0], [4, 4, 0.2, 0.35], (2500, 4)).astype(np.float32)
    )
    points[::7, :3] *= 6  # class 0, which does not vote
    points[1::7, :3] /= 5  # near enough to the padding's range of 0
    points = points[np.linalg.norm(points[:, :3], axis=1) > 0.11]
    image, pixels, ranges, winners = expected_input(points)
    range_at, classes = {pixel: float(ranges[i]) for pixel, i in winners.items()}, image.argmax(axis=2)
    settings = {"knn": 5, "search": 5, "sigma": 1.0, "cutoff": 1.0} | knn
    voted = [
        references.knn_class(*point, range_at, classes, **settings)
        for point in zip(pixels, ranges.tolist(), strict=True)
    ]
    assert sum(vote != classes[pixel] for vote, pixel in zip(voted, pixels, strict=True)) > 100

    result = LidarSegmenter(folder, device=network_device, **knn)(points)
    np.testing.assert_array_equal(result.labels, np.take(models.CLASS_LABELS, voted))
    np.testing.assert_allclose(
        result.scores, [image[pixel][vote] for pixel, vote in zip(pixels, voted, strict=True)], atol=1e-6
    )


def test_odd_points_stay_in_bounds_and_in_order(segment):
    odd = [[0, 0, 0], [np.nan, 0, 1], [np.inf, 1, 1], [0, 0, 5], [0, 0, -50], [-9, -0.0, -3], [3e38, 3e38, 0]]
    result = segment(np.array(odd))
    assert result.labels.tolist() == [0, 0, 0, 30, 0, 50, 10]
    assert result.valid.tolist() == [False] * 3 + [True] * 4
    assert result.scores[:3].tolist() == [0, 0, 0]
    assert np.isfinite(result.scores).all()
    assert len(segment(np.empty((0, 3))).labels) == 0


def test_nan_scores_give_label_0_and_a_warning(network_device, tmp_path, caplog):
    poison = np.ones((1, 5, 16, 256), np.float32)
    poison[0, 3, :, :128] = np.nan
    segmenter = LidarSegmenter(
        models.lidar_folder(tmp_path, constants={"one": poison}), device=network_device
    )
    result = segmenter(np.array([[1, 9, 0, 0.3], [1, -9, 0, 0.3]]))
    assert (result.labels.tolist(), result.scores[0]) == ([0, 30], 0)
    assert "precision:=fp32" in caplog.text


@pytest.mark.parametrize(("declared", "shape"), [((128, 1024), (128, 1024)), (("h", "w"), (16, 256))])
def test_the_size_comes_from_the_model_and_else_from_the_folder(network_device, tmp_path, declared, shape):
    segmenter = LidarSegmenter(models.lidar_folder(tmp_path, size=declared), device=network_device)
    points = np.array([[0, 10, 0, 0.0]])
    expected = np.zeros((*shape, 3), np.uint8)
    expected[shape[0] * 3 // 28, shape[1] // 4] = [245, 150, 100]
    np.testing.assert_array_equal(segmenter.range_image(points, segmenter(points)), expected)


def test_a_spelled_out_softmax_survives_fp16(network_device, tmp_path):
    segmenter = LidarSegmenter(models.spelled_softmax_folder(tmp_path, gain=10), device=network_device)
    result = segmenter(np.array([[4, 28, 0, 0.25]]))  # a logit of 39
    assert (result.labels.tolist(), result.scores.tolist()) == ([10], [pytest.approx(1)])


def test_intensity_is_scaled_and_the_scale_is_steady(segment, caplog):
    points = data.small_street()
    plain = intensity_seen(segment, points)
    in_bytes = np.round(points * [0, 0, 0, 255]) + points * [1, 1, 1, 0]
    np.testing.assert_allclose(intensity_seen(segment, in_bytes), plain, atol=1e-6)
    assert caplog.text.count("intensity_scale") == 1

    dark = np.column_stack([points[:, :3], np.ones(len(points))])
    np.testing.assert_allclose(intensity_seen(segment, dark), 1 / 255, atol=1e-6)
    np.testing.assert_allclose(intensity_seen(segment, points * [1, 1, 1, 1.0]), plain, atol=1e-6)


def test_one_glint_does_not_change_the_scale(segment):
    points = data.small_street().copy()
    points[0, 3] = 1e5
    np.testing.assert_allclose(
        intensity_seen(segment, points)[9:], intensity_seen(segment, data.small_street())[9:]
    )


def test_photon_counts_keep_their_scale_as_the_scene_changes(segment):
    counts = data.small_street() * [1, 1, 1, 5000]
    first = intensity_seen(segment, counts)
    assert 0.3 < np.median(first) < 0.8
    np.testing.assert_allclose(
        intensity_seen(segment, counts * [1, 1, 1, 0.5])[first < 1], first[first < 1] / 2, atol=2e-2
    )


def test_intensity_field_and_scale_can_be_given(network_device, folder):
    segmenter = LidarSegmenter(folder, intensity_field="amp", intensity_scale=0.001, device=network_device)
    cloud = Cloud.from_array(
        np.rec.fromarrays([[9.0], [0.0], [0.0], [1.0], [700]], names="x,y,z,intensity,amp")
    )
    assert intensity_seen(segmenter, cloud) == pytest.approx([0.7])
    with pytest.raises(ValueError, match="field 'amp'"):
        segmenter(np.ones((1, 4)))


def test_a_non_finite_intensity_counts_as_missing(segment):
    for points in [[9, 0, 0]], [[9, 0, 0, np.nan]], [[9, 0, 0, np.inf]]:
        assert intensity_seen(segment, np.array(points, np.float32)) == pytest.approx([models.MEANS[4]])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda points: points * [1, 1, -1, 1], "vertical field of view of -25° to 3°"),
        (lambda points: points[::9], "fill only"),
        (lambda points: points[:, :3], "no intensity (see intensity_field)"),
    ],
)
def test_one_warning_names_a_mismatch(segment, caplog, change, cause):
    segment(data.small_street())
    assert not caplog.records
    for _ in range(2):
        segment(change(data.small_street()))
    assert [cause in record.message for record in caplog.records] == [True]
    assert cause in segment.warnings["input"]


def test_a_vlp16_into_a_kitti_model_is_scaled_and_warned_of(network_device, assets, caplog):
    LidarSegmenter(assets / "models/mininet", device=network_device)(data.read_scan(assets, "vlp16"))
    assert "divided by 255; set intensity_scale" in caplog.text
    assert "field of view" in caplog.text
