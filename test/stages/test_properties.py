"""Whatever a message's header and bytes are, a stage gives a result that holds together, or a FrameError."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from support import data, models, references, rigs

from gpu_perception import (
    BrightnessFilter,
    Camera,
    Cloud,
    CloudMerger,
    EuclideanClusterer,
    Field,
    FrameError,
    Image,
    LaserScan,
    LidarSegmenter,
    ObjectTracker,
    ObstacleMapper,
    PoseDetector,
    Reading,
    SobelFilter,
)
from gpu_perception.frames.encodings import ENCODINGS
from gpu_perception.io.message_types import type_store
from gpu_perception.pipelines.inputs import CAMERA_INFO, RANGES
from gpu_perception.pipelines.outputs.lidar import LabelledScan, segmentation_outputs
from gpu_perception.pipelines.outputs.objects import TOPICS, Objects, ObjectTopics
from gpu_perception.wire import Header, sensor, types
from gpu_perception.wire.sensor import decode_cloud, decode_image, encode_cloud, encode_image

HEADER = Header(1, 2, b"frame")


def mostly(usual):
    """Now and then any uint32 in place of the usual value."""
    return st.integers(0, 19).flatmap(lambda roll: usual if roll else st.integers(0, 2**32 - 1))


@st.composite
def cloud_arguments(draw):
    step = draw(st.integers(8, 40))
    names = ["x", "y", "z", *draw(st.sets(st.sampled_from(["intensity", "label", "reflectivity", "é"])))]
    types = st.one_of(st.just(7), st.integers(1, 10))
    fields = [
        Field(name, draw(mostly(st.integers(0, step - 8))), draw(mostly(types)) % 256)
        for name in sorted(names)
    ]
    width, height = draw(mostly(st.integers(0, 70))), draw(mostly(st.integers(1, 4)))
    row_step = draw(mostly(st.integers(0, 9).map(lambda padding: width * step + padding)))
    size = min(max(height * row_step - draw(st.sampled_from([0, 0, 0, -7, 1, 30])), 0), 20_000)
    content = data.noise(size, seed=draw(st.integers(0, 99))) & draw(st.sampled_from([255, 0x43, 1]))
    return content, fields, width, height, draw(mostly(st.just(step))), row_step, draw(st.booleans())


@st.composite
def image_arguments(draw):
    encoding = draw(st.sampled_from(sorted(ENCODINGS)))
    width, height = draw(mostly(st.integers(1, 150))), draw(mostly(st.integers(1, 20)))
    row = width * ENCODINGS[encoding].channels * ENCODINGS[encoding].depth
    step = draw(mostly(st.integers(row - 1, row + 5)))
    size = min(step * height * draw(st.sampled_from([2, 3, 3])) // 2, 50_000)
    return data.noise(size, seed=draw(st.integers(0, 99))), width, height, encoding, step, draw(st.booleans())


@pytest.fixture(scope="module")
def check_cloud(network_device, tmp_path_factory):
    folder = models.lidar_folder(tmp_path_factory.mktemp("lidar"))
    segmenters = [LidarSegmenter(model, device=network_device) for model in ("", folder)]
    clusterer = EuclideanClusterer(tolerance=2, min_points=1, skip_ground=False, device=network_device)
    tracker, topics = ObjectTracker(device=network_device), ObjectTopics(network_device)

    def check(cloud):
        for name in {"label", "intensity", "reflectivity"} & set(cloud.layout.names):
            if not accepted(cloud.column, name):  # a field other than x, y and z is checked when it is read
                sound = [field for field in cloud.fields if field.name != name]
                layout = cloud.width, cloud.height, cloud.point_step, cloud.row_step, cloud.big_endian
                cloud = Cloud(cloud.data, sound, *layout)
        xyz = cloud.xyz().T
        np.testing.assert_array_equal(clusterer(cloud).labels, references.cluster_ids(xyz, 2))
        resident = cloud.to_device() if network_device == "cuda" else cloud
        for segmenter in segmenters:
            outputs = segmentation_outputs(HEADER, resident, segmenter, segmenter(resident))
            points, obstacles = (decode_cloud(outputs[name].message())[1] for name in ("points", "obstacles"))
            labels = points.column("label").labels()
            np.testing.assert_allclose(points.xyz().T, xyz, 0, atol=2e-38)  # the GPU flushes denormals
            assert np.isfinite(points.column("score").floats()).all()
            kept = (references.cluster_ids(xyz, 2) >= 0) & ~np.isin(labels, [*data.GROUND, 999])
            np.testing.assert_array_equal(obstacles.xyz().T, xyz[kept])
            np.testing.assert_array_equal(obstacles.column("label").labels(), labels[kept])
            assert decode_image(outputs["range_image"].message())[1].encoding == "bgr8"
        clusters, scan = clusterer(resident, boxes_on_host=True), LabelledScan(resident, cloud.intensity_name)
        clustered = Objects(HEADER, clusters, tracker(clusters, 0), segmenter.label_table)
        outputs = topics.outputs(HEADER, scan, clustered, 5)
        parsed = {
            name: type_store().deserialize_cdr(outputs[name].message(), TOPICS[name]) for name in TOPICS
        }
        assert len(parsed["points"].data) == len(cloud) * parsed["points"].point_step
        assert len(parsed["detections"].detections) == parsed["tracks"].width == len(clusters)
        ids = decode_cloud(outputs["points"].message())[1].column("cluster").values()
        np.testing.assert_array_equal(ids, references.cluster_ids(xyz, 2))

    return check


@pytest.fixture(scope="module")
def check_image(network_device, tmp_path_factory):
    mirror = models.mirror_model(tmp_path_factory.mktemp("pose") / "model.onnx", 8, 8)
    makers = SobelFilter, BrightnessFilter, lambda device: PoseDetector(**mirror, device=device)
    (sobel, brightness, pose), (cpu_sobel, cpu_brightness, cpu_pose) = (
        [make(device=device) for make in makers] for device in (network_device, "cpu")
    )

    def check(image):
        if image.format.kind == "u":
            result = decode_image(encode_image(HEADER, brightness(image)))[1]
            assert (result.width, result.height, result.format) == (image.width, image.height, image.format)
            np.testing.assert_array_equal(result.data, cpu_brightness(image).data)
        else:
            with pytest.raises(FrameError, match="no range to clamp to"):
                brightness(image)
        if image.encoding.upper().endswith("C2"):
            for stage in sobel, pose:
                with pytest.raises(FrameError, match="neither grey nor colour"):
                    stage(image)
        else:
            np.testing.assert_array_equal(sobel(image), cpu_sobel(image))
            np.testing.assert_allclose(pose(image).keypoints, cpu_pose(image).keypoints, atol=1.01 / 255)

    return check


def accepted(read, *arguments):
    """None if the frame is refused. One that is accepted must work."""
    try:
        return read(*arguments)
    except FrameError:
        return None


@settings(max_examples=150)
@given(cloud_arguments())
def test_any_cloud_layout(check_cloud, arguments):
    cloud = accepted(Cloud, *arguments)
    assume(cloud is not None)
    check_cloud(cloud)


@settings(max_examples=150)
@given(image_arguments())
def test_any_image_layout(check_image, arguments):
    image = accepted(Image, *arguments)
    assume(image is not None)
    check_image(image)


@settings(max_examples=200)
@given(
    st.lists(st.tuples(st.integers(0, 130), st.integers(0, 255)), max_size=3),
    st.sampled_from([None, None, 3, 40, -9]),
)
def test_any_damage_to_a_serialised_message(check_cloud, check_image, changes, end):
    for whole, decode, check in [
        (encode_cloud(HEADER, Cloud.from_array(data.small_street()[:50])), decode_cloud, check_cloud),
        (encode_image(HEADER, Image.from_array(data.noise(8, 8, 3))), decode_image, check_image),
    ]:
        message = bytearray(whole)
        for place, value in changes:
            message[place] = value
        decoded = accepted(decode, bytes(message[:end]))
        if message == whole:
            assert (decoded is None) == bool(end)
        if decoded:
            check(decoded[1])


@pytest.fixture(scope="module")
def check_sensor(device):
    """Beside a sound lidar, through merger, ground and mapper."""
    options = {"snow_range": 9, "drop_flying_pixels": True, "rectified": False, "ego_box": rigs.EGO_BOX}
    merge, on_cpu = (CloudMerger(device=one, **options) for one in (device, "cpu"))
    segment, draw = LidarSegmenter(device=device), ObstacleMapper(device=device, map_range=3, min_drop=0.1)
    sound = Reading(data.small_street()[::8])

    def check(frame, camera=None):
        reading = accepted(
            Reading(frame, data.pose(z=1), camera).moving, lambda times: rigs.on_a_curve(times, 1)
        )
        cloud, reference = (one([sound, reading], on_error=lambda *_: None) for one in (merge, on_cpu))
        np.testing.assert_allclose(cloud.xyz(), reference.xyz(), 0, atol=1e-30)
        assert (np.isfinite(cloud.xyz()).all(), len(cloud) > 200) == (True, True)
        result = segment(cloud)
        assert np.isfinite(draw(cloud, result.labels, heights=result.heights).points).all()

    return check


@settings(max_examples=100)
@given(cloud_arguments())
def test_any_cloud_layout_merges_and_maps(check_sensor, arguments):
    content, fields, *layout = arguments
    fields = [field._replace(name="time") if field.name in ("é", "label") else field for field in fields]
    cloud = accepted(Cloud, content, fields, *layout)
    assume(cloud is not None)
    check_sensor(cloud)


@settings(max_examples=150)
@given(
    st.lists(st.tuples(st.integers(0, 380), st.integers(0, 255)), max_size=4),
    st.sampled_from([None, None, 40, -9]),
)
def test_any_damage_to_a_laser_scan_or_a_camera_info(check_sensor, changes, end):
    def damaged(whole):
        message = bytearray(whole)
        for place, value in changes:
            message[place % len(whole)] = value
        return bytes(message[:end])

    scan = sensor.encode_laser_scan(HEADER, LaserScan(np.linspace(1, 3, 9), -1, 0.2, 0, 9, 0.001))
    for kind in types.LASER_SCAN, *types.LIVOX[:1]:
        if decoded := accepted(RANGES.decoders[kind], damaged(scan)):
            check_sensor(decoded[1])
    info = sensor.encode_camera_info(HEADER, 8, 6, np.array([[9, 0, 4], [0, 9, 3], [0, 0, 1]]))
    if decoded := accepted(CAMERA_INFO.decoders[types.CAMERA_INFO], damaged(info)):
        assert isinstance(decoded[1], Camera)
        check_sensor(data.noise(6, 8, dtype=np.uint16), decoded[1])
