"""Several cameras, JPEG in and out, and people in the robot's frame."""

import struct

import cv2
import numpy as np
import psutil
import pytest
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, PointCloud2
from sensor_msgs_py.point_cloud2 import read_points
from support import data, depth_scene, models
from support.ros import image_message, stamp_of, tf_message
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection2DArray, Detection3DArray


def compressed(payload, described="bgr8; jpeg compressed bgr8", frame="camera"):
    message = CompressedImage(format=described)
    message.header.frame_id = frame
    message.data.frombytes(payload)
    return message


@pytest.mark.parametrize("composed", [True, False])
@pytest.mark.distro
def test_each_of_several_cameras_gets_its_nodes_and_settings(robot, network_device, tmp_path, composed):
    model = models.constant_model(tmp_path / "m.onnx", [[16, 16, 48, 32, 0.75, 2], [0, 0, 8, 8, 0.5, 0]])
    (tmp_path / "p.yaml").write_text("/**/rear/object_detector: {ros__parameters: {classes: [person]}}")
    launch = robot.launch(
        "camera",
        image="front/image/compressed,rear/image",
        detector_model=model,
        params_file=tmp_path / "p.yaml",
        device=network_device,
        use_composition=composed,
    )
    front, rear = (
        robot.listen(f"{one}/object_detector/detections", Detection2DArray) for one in ("front", "rear")
    )
    drawn = robot.listen("front/object_detector/image/compressed", CompressedImage)
    edges = robot.listen("front/sobel_filter/image/compressed", CompressedImage)
    jpegs = robot.publisher("front/image/compressed", CompressedImage, readers=2)
    pictures = robot.publisher("rear/image", Image, readers=2)
    assert len(psutil.Process(launch.popen.pid).children()) == (1 if composed else 4)

    black = cv2.imencode(".jpg", np.zeros((128, 128, 3), np.uint8))[1].tobytes()
    robot.exchange(jpegs, compressed(black), front)
    jpegs.publish(compressed(black[:700]))
    robot.until(lambda: "damaged or cut short" in launch.output)
    found, annotated, grey = robot.exchange(jpegs, compressed(black), front, drawn, edges)
    assert [(one.results[0].hypothesis.class_id, one.bbox.size_x) for one in found.detections] == [
        ("car", 64),
        ("person", 16),
    ]
    annotated, grey = (cv2.imdecode(np.array(one.data), cv2.IMREAD_UNCHANGED) for one in (annotated, grey))
    assert (annotated[48, 32].max() > 50, annotated[100, 100].max(), grey.shape) == (True, 0, (128, 128))
    assert not rear
    found = robot.exchange(pictures, image_message(data.noise(64, 64)), rear)
    assert [one.results[0].hypothesis.class_id for one in found.detections] == ["person"]


def test_a_person_ahead_of_a_driving_robot_is_placed_and_moves_with_it(robot, network_device, tmp_path):
    person = depth_scene.BODY + np.array([0, 0, 3])
    joints = np.column_stack([(depth_scene.project(person) + np.array([0, 80])) / 10, np.full(17, 0.9)])
    table = np.outer([29, 33, 22, 34, 0.9, *joints.ravel()], np.arange(84) == 0)
    odom, base, camera = (f"{robot.namespace[1:]}_{name}" for name in ("odom", "base", "camera"))
    launch = robot.launch(
        "camera",
        pose_model=models.constant_model(tmp_path / "m.onnx", table),
        device=network_device,
        track=True,
        depth="depth/compressedDepth",
        target_frame=base,
        tracking_frame=odom,
    )
    people = robot.listen("pose_detector/people", Detection3DArray)
    tracks = robot.listen("pose_detector/tracks", PointCloud2)
    pictures, infos = robot.publisher("image", Image, readers=2), robot.publisher("camera_info", CameraInfo)
    depths, moving = (
        robot.publisher("depth/compressedDepth", CompressedImage),
        robot.publisher("/tf", TFMessage),
    )
    lasting = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    mount = data.pose(x=0.5, z=1, roll=-90, yaw=-90)
    robot.publisher("/tf_static", TFMessage, lasting).publish(tf_message(base, camera, mount))
    millimetres = np.round(1000 * depth_scene.render([person])).astype(np.uint16)
    png = struct.pack("<iff", 0, 0, 0) + cv2.imencode(".png", millimetres)[1].tobytes()
    depth = compressed(png, "16UC1; compressedDepth png", camera)
    picture = image_message(np.zeros((480, 640), np.uint8), camera)
    frames = iter(range(1000))

    def drive():
        """At 1 m/s; each transform comes after its picture."""
        frame = next(frames)
        stamp = picture.header.stamp = depth.header.stamp = Time(nanoseconds=10**11 + frame * 10**8).to_msg()
        infos.publish(CameraInfo(width=640, height=480, k=depth_scene.CAMERA.ravel()))
        depths.publish(depth)
        pictures.publish(picture)
        robot.spin(0.1)
        moving.publish(tf_message(odom, base, data.pose(y=frame / 10, yaw=90), stamp))
        robot.spin(0.1)

    while len(tracks) < 6 or not people:
        drive()
    (found,), (track,) = people[-1].detections, read_points(tracks[-1])
    place, size = found.results[0].pose.pose.position, found.bbox.size
    assert (people[-1].header.frame_id, found.id, found.results[0].hypothesis.class_id) == (
        base,
        "0",
        "person",
    )
    np.testing.assert_allclose([place.x, place.y, place.z, size.z], [3.5, 0, 1.35, 1.85], atol=0.2)
    np.testing.assert_allclose(track[["vx", "vy", "vz", "moving"]].tolist(), [1, 0, 0, 1], atol=0.02)
    assert len({stamp_of(one).nanosec for one in people[-5:]}) == len(people[-5:])

    assert "registered" not in launch.output
    depth.header.frame_id = "depth_optical_frame"
    while "seems not to be registered" not in launch.output:
        drive()
    assert launch.output.count("its frame is 'depth_optical_frame'") == 1
