import cv2
import numpy as np
import pytest
from support import data, models, sensors

from gpu_perception import Cloud, EuclideanClusterer, Field, FrameError, Image, LidarSegmenter, SobelFilter
from gpu_perception.frames.compressed import CompressedImage
from gpu_perception.frames.fields import DTYPES, XYZ
from gpu_perception.frames.sampling import sample


@pytest.fixture(scope="module")
def stages(network_device, tmp_path_factory):
    folder = models.lidar_folder(tmp_path_factory.mktemp("mirror"))
    return [make(device=network_device) for make in (EuclideanClusterer, LidarSegmenter)] + [
        LidarSegmenter(folder, device=network_device)
    ]


@pytest.mark.parametrize("lidar", sensors.LIDARS.values(), ids=sensors.LIDARS)
def test_every_drivers_layout_gives_the_results_of_the_plain_array(stages, lidar):
    plain = sensors.with_no_returns(data.small_street())[:, : 4 if lidar.full_scale else 3]
    cloud = sensors.as_driver_writes(data.small_street(), lidar)
    for stage in stages:
        expected, result = stage(plain), stage(cloud)
        np.testing.assert_array_equal(result.labels, expected.labels)
        np.testing.assert_array_equal(result.scores, expected.scores)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("dtype", DTYPES.values(), ids=str)
def test_coordinates_and_labels_of_any_type(device, dtype, order):
    values = np.array(
        [[100, 2, 3, 7], [-100 if dtype.kind != "u" else 1, 5, 6, -1 if dtype.kind != "u" else 9]]
    )
    fields = [Field.of(name, i * dtype.itemsize, dtype) for i, name in enumerate(["x", "y", "z", "label"])]
    cloud = Cloud(
        values.astype(dtype.newbyteorder(order)), fields, 2, 1, 4 * dtype.itemsize, big_endian=order == ">"
    )
    clusters = EuclideanClusterer(min_points=1, device=device)(cloud)
    assert clusters.centroids.tolist() == values[:, :3].tolist()
    assert clusters.classes.tolist() == values[:, 3].clip(0).tolist()


@pytest.mark.parametrize(
    "view",
    [
        lambda points: points[:, :3],
        lambda points: points[::-1],
        lambda points: points[::2],
        lambda points: points[::5, 1:],
        np.asfortranarray,
        lambda points: points.astype(">f8"),
        lambda points: points.astype(np.float16),
        lambda points: np.broadcast_to(points[0], (20, 4)),
        lambda points: points[:100].tolist(),
    ],
)
def test_arrays_of_any_strides_and_type(device, view):
    points, clusterer = view(data.small_street()), EuclideanClusterer(min_points=1, device=device)
    expected = clusterer(np.array(points, np.float32, order="C"))
    np.testing.assert_array_equal(clusterer(points).centroids, expected.centroids)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Cloud(bytes(23), XYZ, 2, 1, 12), "has 23 bytes.*need 24"),
        (lambda: Cloud(bytes(99), XYZ, 2, 2, 12, row_step=20), "row_step 20 is less"),
        (lambda: Cloud(bytes(99), XYZ, 2, 1, 11), "'z'.*does not fit in point_step 11"),
        (lambda: Cloud(bytes(99), XYZ[:2], 2, 1, 12), r"one field 'z'; its fields are \['x', 'y'\]"),
        (lambda: Cloud(bytes(99), [*XYZ, Field("x", 8)], 2, 1, 12), "exactly one field 'x'"),
        (lambda: Cloud(bytes(99), [*XYZ[:2], Field("z", 8, 0)], 2, 1, 12), "unknown datatype 0"),
        (lambda: Cloud(b"", XYZ, 2**16, 2**16, 12), "0 to 16,777,216 points"),
        (lambda: Cloud.from_array(np.broadcast_to(np.ones(3), (10**9, 3))), "0 to 16,777,216 points"),
        (lambda: Cloud.from_array(np.ones((3, 5))), r"\(n, 3\) or \(n, 4\), not \(3, 5\)"),
        (lambda: Cloud.from_array(np.ones((3, 3), complex)), "real numbers"),
        (lambda: Cloud.from_array(None), "shape"),
        (lambda: Image(bytes(11), 2, 2, "rgb8"), "has 11 bytes.*needs 12"),
        (lambda: Image(bytes(4), 2, 2, "nv12"), "needs 6"),
        (lambda: Image(bytes(99), 2, 2, "rgb8", step=5), "step 5"),
        (lambda: Image(bytes(99), 3, 2, "yuyv"), "even width"),
        (lambda: Image(bytes(99), 2, 2, "bayer_rggb8"), "at least 3 × 3"),
        (lambda: Image(bytes(99), 2, 2, "h264"), "'h264' is not supported"),
        (lambda: Image(b"", 0, 0, "mono8"), "1 to 134,217,728 pixels"),
        (lambda: Image.from_array(np.broadcast_to(np.uint8(1), (10**6, 10**6))), "1 to 134,217,728 pixels"),
        (lambda: Image.from_array(np.ones((2, 2), np.float32)), "uint8 or uint16, not float32"),
        (lambda: Image.from_array(data.noise(3, 8, 8)), r"not \(3, 8, 8\)"),
        (lambda: Image.from_array(data.noise(2, 2), "rgb8"), "rgb8 has 3 channel"),
        (lambda: SobelFilter(device="cpu")(data.noise(4, 4, 2)), "neither grey nor colour"),
    ],
)
def test_a_bad_frame_is_refused_with_its_cause(make, cause):
    with pytest.raises(FrameError, match=cause):
        make()


@pytest.mark.parametrize(
    ("pixels", "described", "encoding"),
    [
        (data.noise(4, 6, 3), "png", "bgr8"),
        (data.noise(4, 6, 3), "rgb8; png compressed bgr8", "bgr8"),
        (data.noise(4, 6, 3), "rgb8; png compressed rgb8", "rgb8"),
        (data.noise(4, 6, 3), "rgb8; png compressed", "bgr8"),
        (data.noise(4, 6), "bayer_rggb8; png compressed ", "bayer_rggb8"),
        (data.noise(4, 6, 3), "bayer_rggb8; png compressed bgr8", "bgr8"),
        (data.noise(4, 6, dtype=np.uint16), "mono16; png compressed mono16", "mono16"),
    ],
)
def test_the_format_of_a_compressed_image_names_the_original_first(pixels, described, encoding):
    image = CompressedImage(cv2.imencode(".png", pixels)[1].tobytes(), described).decoded()
    assert image.encoding == encoding
    np.testing.assert_array_equal(image.to_array().squeeze(), pixels)


def test_bad_compressed_images_are_refused():
    png, jpeg = (cv2.imencode(kind, data.noise(64, 64, 3))[1].tobytes() for kind in (".png", ".jpg"))
    assert CompressedImage(jpeg, "jpeg").decoded().width == 64
    size = jpeg.index(b"\xff\xc0") + 5
    for content, cause in [
        (b"", "neither JPEG nor PNG"),
        (jpeg[: len(jpeg) // 2], "cut short"),
        (png[: len(png) // 2], "cut short"),
        (png[:16] + b"\0\0\x70\0" * 2 + png[24:], "pixels, not 28672 × 28672"),
        (jpeg[:size] + b"\x70\0" * 2 + jpeg[size + 4 :], "pixels, not 28672 × 28672"),
    ]:
        with pytest.raises(FrameError, match=cause):
            CompressedImage(content).decoded()


def test_a_bool_field_reads_as_0_and_1(device):
    points = np.zeros(4, [("x", "f4"), ("y", "f4"), ("z", "f4"), ("label", "?")])
    points["x"], points["label"] = [1, 1, 1, 9], [True, True, False, False]
    fields = [Field(name, 4 * i) for i, name in enumerate("xyz")] + [Field("label", 12, datatype=11)]
    clusters = EuclideanClusterer(min_points=1, device=device)(Cloud(points.tobytes(), fields, 4, 1, 13))
    assert clusters.classes.tolist() == [1, 0]


@pytest.mark.parametrize("order", "<>")
def test_a_sample_has_each_fields_own_values(device, order):
    kinds = {"x": "f4", "y": "f8", "z": "i2", "t": "u8"}
    points = np.zeros((3, 50), [(name, order + kind) for name, kind in kinds.items()])
    for name in kinds:
        points[name] = np.arange(150).reshape(3, 50) * (-1 if name == "z" else 1)
    points["t"] += np.uint64(2**63)
    fields = [Field.of(name, points.dtype.fields[name][1], np.dtype(kind)) for name, kind in kinds.items()]
    cloud = Cloud(points.tobytes(), fields, 49, 3, points.itemsize, 50 * points.itemsize, order == ">")
    cloud, chosen = cloud.to_device() if device == "cuda" else cloud, np.array([146, 0, 49, 49, 7])
    found = sample(list(map(cloud.column, kinds)), chosen)
    assert [one.tolist() for one in found] == [
        points[name][:, :49].ravel()[chosen].tolist() for name in kinds
    ]
