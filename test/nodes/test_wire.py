"""Our bytes against rclpy's serialiser."""

import numpy as np
import pytest
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, Pose, Quaternion, Vector3
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs import msg
from std_msgs.msg import ColorRGBA
from std_msgs.msg import Header as HeaderMessage
from support import data, sensors
from support.ros import cloud_message, image_message
from vision_msgs import msg as vision
from visualization_msgs.msg import Marker, MarkerArray

from gpu_perception import Image
from gpu_perception.wire import Header
from gpu_perception.wire.markers import CUBE, LINE_LIST, TEXT, Markers, encode_markers
from gpu_perception.wire.sensor import (
    decode_cloud,
    decode_image,
    encode_camera_info,
    encode_cloud,
    encode_image,
)
from gpu_perception.wire.vision import encode_detections_2d, encode_detections_3d

pytestmark = pytest.mark.distro

# Every length up to 8, since each shifts what follows; and text that looks like markup.
TEXTS = [*("x" * length for length in range(9)), "ü{}%s$ <b>\n'\"", "車"]


@pytest.fixture(params=TEXTS)
def headers(request):
    return Header(-5, 9, request.param.encode()), HeaderMessage(
        stamp=Time(sec=-5, nanosec=9), frame_id=request.param
    )


def pose(x, y, z, qz=0.0, qw=1.0):
    return Pose(position=Point(x=x, y=y, z=z), orientation=Quaternion(z=qz, w=qw))


def hypothesis(name, position):
    result = vision.ObjectHypothesisWithPose(hypothesis=vision.ObjectHypothesis(class_id=name, score=0.5))
    result.pose.pose = pose(*position)
    return result


def test_clouds(headers):
    message = cloud_message(
        sensors.as_driver_writes(
            data.small_street()[:64], sensors.LIDARS["shuffled doubles"]._replace(row_padding=0)
        )
    )
    message.header = headers[1]
    header, cloud = decode_cloud(serialize_message(message))
    assert header == headers[0]
    assert deserialize_message(encode_cloud(header, cloud, dense=True), msg.PointCloud2) == message


def test_images(headers):
    message = image_message(data.noise(3, 5, 3))
    message.header = headers[1]
    assert deserialize_message(encode_image(*decode_image(serialize_message(message))), msg.Image) == message


def test_camera_info(headers):
    matrix = np.array([[5.0, 0, 2], [0, 6, 3], [0, 0, 1]])
    projection = [5.0, 0.0, 2.0, 0.0, 0.0, 6.0, 3.0, 0.0, 0.0, 0.0, 1.0, 0.0]
    assert deserialize_message(
        encode_camera_info(headers[0], 4, 7, matrix), msg.CameraInfo
    ) == msg.CameraInfo(
        header=headers[1],
        width=4,
        height=7,
        distortion_model="plumb_bob",
        d=[0.0] * 5,
        k=matrix.ravel(),
        r=np.eye(3).ravel(),
        p=projection,
    )


def test_2d_detections(headers):
    count = len(TEXTS)
    encoded = encode_detections_2d(
        headers[0], np.tile([1, 2, 4, 8], (count, 1)), TEXTS, np.full(count, 0.5), TEXTS[::-1]
    )
    box = vision.BoundingBox2D(
        center=vision.Pose2D(position=vision.Point2D(x=2.5, y=5.0)), size_x=3.0, size_y=6.0
    )
    assert deserialize_message(encoded, vision.Detection2DArray) == vision.Detection2DArray(
        header=headers[1],
        detections=[
            vision.Detection2D(
                header=headers[1], results=[hypothesis(name, (0.0, 0.0, 0.0))], bbox=box, id=identity
            )
            for name, identity in zip(TEXTS, TEXTS[::-1], strict=True)
        ],
    )


def test_3d_detections(headers):
    count = len(TEXTS)
    boxes, centroids = np.tile([1, 2, 3, 4, 5, 6, 1], (count, 1)), np.tile([7, 8, 9], (count, 1))
    encoded = encode_detections_3d(headers[0], boxes, centroids, TEXTS, np.full(count, 0.5), TEXTS[::-1])
    box = vision.BoundingBox3D(
        center=pose(1.0, 2.0, 3.0, float(np.sin(0.5)), float(np.cos(0.5))), size=Vector3(x=4.0, y=5.0, z=6.0)
    )
    assert deserialize_message(encoded, vision.Detection3DArray) == vision.Detection3DArray(
        header=headers[1],
        detections=[
            vision.Detection3D(
                header=headers[1], results=[hypothesis(name, (7.0, 8.0, 9.0))], bbox=box, id=identity
            )
            for name, identity in zip(TEXTS, TEXTS[::-1], strict=True)
        ],
    )


def test_markers(headers):
    ids = range(len(TEXTS))
    shapes = np.tile([1, 2, 3, 0, 0, 0, 1, 4, 5, 6], (len(ids), 1))
    colours = [0xFF0000] * len(ids)
    groups = [
        Markers("a", CUBE, ids, shapes, colours, 0.5),
        Markers("labels", TEXT, ids, shapes, colours, 0.5, TEXTS),
    ]
    common = {
        "header": headers[1],
        "pose": pose(1.0, 2.0, 3.0),
        "scale": Vector3(x=4.0, y=5.0, z=6.0),
        "color": ColorRGBA(r=1.0, a=0.5),
    }
    assert deserialize_message(encode_markers(headers[0], groups), MarkerArray).markers == [
        Marker(header=headers[1], action=Marker.DELETEALL),
        *(Marker(ns="a", id=i, type=Marker.CUBE, **common) for i in range(len(ids))),
        *(
            Marker(ns="labels", id=i, type=Marker.TEXT_VIEW_FACING, text=text, **common)
            for i, text in enumerate(TEXTS)
        ),
    ]


def test_markers_with_points(headers):
    lists = [np.arange(6.0).reshape(2, 3), np.empty((0, 3)), np.ones((1, 3))]
    group = Markers("a", LINE_LIST, range(3), np.ones((3, 10)), [0] * 3, points=lists)
    markers = deserialize_message(encode_markers(headers[0], [group]), MarkerArray).markers[1:]
    assert [[[p.x, p.y, p.z] for p in marker.points] for marker in markers] == [
        points.tolist() for points in lists
    ]
    assert [(marker.id, marker.type, marker.text) for marker in markers] == [
        (i, Marker.LINE_LIST, "") for i in range(3)
    ]


@pytest.mark.parametrize("encoding", ["mono8", "bgr8", "rgba8"])
def test_cv_bridge_reads_our_images_and_we_read_its(encoding):
    bridge = pytest.importorskip("cv_bridge").CvBridge()
    samples, _ = sensors.encode(data.noise(5, 7, 3), encoding)
    ours = deserialize_message(
        encode_image(Header(0, 0, b""), Image.from_array(samples, encoding)), msg.Image
    )
    np.testing.assert_array_equal(bridge.imgmsg_to_cv2(ours), samples)
    theirs = decode_image(serialize_message(bridge.cv2_to_imgmsg(samples, encoding)))[1]
    np.testing.assert_array_equal(theirs.to_array().squeeze(), samples)
