import cv2
import numpy as np
import pytest
from sensor_msgs.msg import CompressedImage, Image, PointCloud2
from sensor_msgs_py.point_cloud2 import read_points
from support import data, models, references, sensors
from support.ros import Robot, image_message, pixels
from vision_msgs.msg import Detection2DArray

pytestmark = pytest.mark.distro

PICTURE = data.noise(48, 64, 3) // 4 + 90


@pytest.fixture(scope="module")
def camera(network_device, tmp_path_factory):
    """camera.launch.py and the brightness filter. The keypoint scores are the network's input."""
    folder = tmp_path_factory.mktemp("camera")
    mirror = models.mirror_model(folder / "model.onnx", 48, 64)
    (folder / "p.yaml").write_text(
        f"pose_detector: {{ros__parameters: {{layout: end2end, num_keypoints: {mirror['num_keypoints']}}}}}"
    )
    with Robot() as robot:
        robot.process = robot.launch(
            "camera",
            image="cam/raw",
            device=network_device,
            pose_model=mirror["model"],
            params_file=folder / "p.yaml",
        )
        robot.run("brightness_filter", "-r", "image:=cam/raw", device=network_device, gain=2)
        robot.inboxes = [
            robot.listen("sobel_filter/image", Image),
            robot.listen("brightness_filter/image", Image),
            robot.listen("pose_detector/keypoints", PointCloud2),
        ]
        robot.camera = robot.publisher("cam/raw", Image, readers=3)
        yield robot


def test_every_encoding_gives_the_results_of_the_plain_picture(camera):
    for encoding in sensors.CAMERAS:
        samples, bgr = sensors.encode(PICTURE, encoding)
        message = image_message(sensors.as_camera_writes(samples, encoding))
        edges, brighter, keypoints = camera.exchange(camera.camera, message, *camera.inboxes)
        assert edges.header == brighter.header == keypoints.header == message.header
        assert (edges.encoding, brighter.encoding) == ("mono8", encoding)
        np.testing.assert_array_equal(pixels(edges), references.sobel(cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)))
        seen = read_points(keypoints)["score"].reshape(3, 48, 64) * 255
        np.testing.assert_allclose(seen, bgr[..., ::-1].transpose(2, 0, 1), atol=1e-3)
        result = np.frombuffer(brighter.data, samples.dtype).reshape(samples.shape)
        luma = np.s_[:48, :, int(encoding in ("yuv422", "uyvy"))]
        np.testing.assert_array_equal(
            np.atleast_3d(result)[luma], references.brightness(np.atleast_3d(samples)[luma], 2)
        )


def test_an_unknown_encoding_is_refused_by_name_and_sizes_may_change(camera):
    unknown = image_message(PICTURE)
    unknown.encoding = "h264 %s{}"
    camera.camera.publish(unknown)
    camera.until(lambda: camera.process.output.count("the encoding 'h264 %s{}' is not supported") == 2)
    for grey in data.noise(1, 1), data.noise(700, 333), data.noise(5, 4):
        edges = camera.exchange(camera.camera, image_message(grey), camera.inboxes[0])
        np.testing.assert_array_equal(pixels(edges), references.sobel(grey))


def test_pose_outputs_from_compressed_images(robot, network_device, tmp_path):
    row = [32, 32, 20, 16, 0.125, 0.75, 25, 30, 1, 40, 35, 0.25]
    metadata = {"names": {0: "cat", 1: "Hündin {}"}, "kpt_shape": [2, 3], "kpt_names": {0: ["nose", "tail"]}}
    model = models.constant_model(
        tmp_path / "model.onnx", np.outer(row, np.arange(84) == 0), metadata=metadata
    )
    robot.launch("camera", image="cam", transport="compressed", pose_model=model, device=network_device)
    topics = {"detections": Detection2DArray, "keypoints": PointCloud2, "image": Image}
    inboxes = [robot.listen(f"pose_detector/{name}", kind) for name, kind in topics.items()]
    publisher = robot.publisher("cam/compressed", CompressedImage, readers=2)
    for kind in "png", "jpeg":
        message = CompressedImage(format=f"rgb8; {kind} compressed bgr8")
        message.data.frombytes(cv2.imencode(f".{kind}", np.zeros((128, 256, 3), np.uint8))[1].tobytes())
        detections, keypoints, annotated = robot.exchange(publisher, message, *inboxes)

        (detection,) = detections.detections
        box, hypothesis = detection.bbox, detection.results[0].hypothesis
        assert (box.center.position.x, box.center.position.y, box.size_x, box.size_y) == (128, 64, 80, 64)
        assert (hypothesis.class_id, hypothesis.score, detection.id) == ("Hündin {}", 0.75, "")
        joints = read_points(keypoints).ravel()
        assert (keypoints.height, keypoints.width) == (1, 2)
        assert joints[["u", "v", "score", "id"]].tolist() == [(100, 56, 1, -1), (160, 76, 0.25, -1)]
        assert np.isnan(joints[["x", "y", "z"]].tolist()).all()
        assert [pixels(annotated)[at].any() for at in ((56, 100), (76, 160), (70, 88))] == [True, False, True]

    assert robot.get("pose_detector", "keypoint_names").string_array_value == ["nose", "tail"]
    assert not robot.set("pose_detector", "keypoint_names", ["a"]).successful
    assert robot.set("pose_detector", "confidence", 0.8).successful
    detections, keypoints, _ = robot.exchange(publisher, message, *inboxes)
    assert (len(detections.detections), keypoints.height, len(keypoints.data)) == (0, 0, 0)
