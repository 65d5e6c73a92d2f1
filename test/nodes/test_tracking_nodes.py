"""Tracks, tf and depth through the launch files."""

import numpy as np
import pytest
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from rclpy.time import Time
from sensor_msgs.msg import CameraInfo, Image, PointCloud2
from sensor_msgs_py.point_cloud2 import read_points
from support import data, depth_scene, models
from support.drives import Chain
from support.ros import cloud_message, image_message, stamp_of, tf_message
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection2DArray, Detection3DArray
from visualization_msgs.msg import Marker, MarkerArray

from gpu_perception import Image as Frame
from gpu_perception.io import scene


def answer(robot, inbox, stamp):
    return robot.until(lambda: next((message for message in inbox if stamp_of(message) == stamp), None), 20)


@pytest.mark.parametrize("one_node", [False, True])
def test_a_tilted_lidar_on_a_moving_robot_gives_tracks_over_ground(robot, device, tmp_path, one_node):
    odom, base, lidar = (f"{robot.namespace[1:]}_{name}" for name in ("odom", "base", "lidar"))
    (tmp_path / "p.yaml").write_text("/**: {ros__parameters: {tf_timeout: 1}}")
    arguments = {
        "track": True,
        "target_frame": base,
        "tracking_frame": odom,
        "params_file": tmp_path / "p.yaml",
    }
    launch = robot.lidar(one_node, device=device, **arguments)
    topics = {
        "detections": Detection3DArray,
        "tracks": PointCloud2,
        "markers": MarkerArray,
        "points": PointCloud2,
    }
    inboxes = [robot.listen(f"lidar/{name}", kind) for name, kind in topics.items()]
    scans = robot.publisher("points", PointCloud2)
    moving = robot.publisher("/tf", TFMessage, 100, readers=2 - one_node)
    # Frames are sent again until one comes through, since the nodes take a while to find each other.
    resend = robot.node.create_timer(0.5, lambda: scans.publish(cloud_message(np.ones((1, 3)), lidar)))
    robot.until(lambda: "no transform from" in launch.output)
    assert "[ERROR]" not in launch.output

    tilt = data.pose(roll=20, pitch=40, yaw=70)
    static = robot.publisher(
        "/tf_static", TFMessage, QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    )
    static.publish(tf_message(base, lidar, data.pose(z=1.73) @ tilt))

    resend.callback = lambda: (
        moving.publish(tf_message(odom, base, np.eye(4), Time(seconds=1).to_msg())),
        scans.publish(cloud_message(np.empty((0, 3)), lidar)),
    )
    robot.until(lambda: all(inboxes))
    resend.cancel()

    def drive(frame):
        """The robot goes at 2 m/s, and faces odom's y axis."""
        stamp, gone = Time(nanoseconds=10**11 + frame * 10**8).to_msg(), 0.2 * frame
        bodies = scene.car(9 - gone, -4, 0.4), scene.car(6 - gone, 4, speed=3)
        cloud = cloud_message(
            data.moved(scene.cast(frame / 10, bodies, 32, 512).points, np.linalg.inv(tilt)), lidar
        )
        cloud.header.stamp = stamp
        for inbox in inboxes:
            inbox.clear()
        scans.publish(cloud)
        moving.publish(
            tf_message(odom, base, data.pose(y=gone, yaw=90), stamp)
        )  # after the scan that needs it
        return [answer(robot, inbox, stamp) for inbox in inboxes]

    def cars(detections):
        large = [(i, d) for i, d in enumerate(detections.detections) if d.bbox.size.x > 3]
        return sorted(large, key=lambda pair: pair[1].bbox.center.position.y)

    def colours(markers):
        return {m.id: (m.color.r, m.color.g, m.color.b) for m in markers.markers if m.ns == "boxes"}

    first = drive(0)
    for frame in range(1, 16):
        detections, tracks, markers, points = drive(frame)
    assert [stamped.header.frame_id for stamped in (detections, tracks, markers.markers[1], points)] == [
        base
    ] * 3 + [lidar]
    (parked_row, parked), (driving_row, driving) = cars(detections)
    assert [parked.id, driving.id] == [detection.id for _, detection in cars(first[0])]
    centre, turn = parked.bbox.center.position, parked.bbox.center.orientation
    assert [centre.x, centre.y, centre.z, 2 * np.arctan2(turn.z, turn.w)] == pytest.approx(
        [6, -4, 0.75, 0.4], abs=0.15
    )

    table = read_points(tracks)[[parked_row, driving_row]]
    assert table["id"].tolist() == [int(parked.id), int(driving.id)]
    np.testing.assert_allclose(table[["vx", "vy", "vz"]].tolist(), [[0, 0, 0], [3, 0, 0]], atol=0.3)
    own = {marker.ns: marker for marker in markers.markers[1:] if marker.id == int(driving.id)}
    assert (own["labels"].text, own["velocities"].type) == (f"vehicle {driving.id}", Marker.ARROW)
    assert (own["labels"].scale.x, own["labels"].scale.z) == (0.15, 0.5)  # a space's width, and the height
    assert own["velocities"].scale.x == pytest.approx(3, abs=0.3)
    assert colours(markers)[int(driving.id)] == colours(first[2])[int(driving.id)]
    assert table["moving"].tolist() == [0, 1]
    np.testing.assert_allclose(table[["age", "heading"]][1].tolist(), [1.5, 0], atol=0.1)
    assert (table["velocity_stddev"] < 0.5).all()

    # The bag loops.
    assert {d.id for d in drive(-200)[0].detections}.isdisjoint({parked.id, driving.id})


def test_ids_are_not_used_again_after_a_cleanup(robot, device):
    node, ids = "euclidean_clusterer", []
    robot.run(node, device=device, track=True)
    inbox, scans = (
        robot.listen(f"{node}/detections", Detection3DArray),
        robot.publisher("points", PointCloud2),
    )
    for _ in range(2):
        ids += [
            one.id for one in robot.exchange(scans, cloud_message(data.blobs([[5, 0, 0]])), inbox).detections
        ]
        for transition in "deactivate", "cleanup", "configure", "activate":
            assert robot.change_state(node, transition)
    assert ids == ["0", "1"]


@pytest.mark.parametrize("one_node", [False, True])
def test_a_preset_reaches_the_launched_nodes(robot, device, one_node):
    robot.lidar(one_node, device=device, preset="road", track=True)
    inboxes = (
        robot.listen("lidar/detections", Detection3DArray),
        robot.listen("lidar/footprints", MarkerArray),
    )
    scans = robot.publisher("points", PointCloud2)
    detections, footprints = robot.exchange(scans, cloud_message(data.small_street()), *inboxes)
    clusters, _ = Chain("road", "cpu")(data.small_street(), 0)
    np.testing.assert_allclose(
        [one.bbox.size.z for one in detections.detections], clusters.boxes[:, 5], atol=1e-4
    )
    assert [str(line.id) for line in footprints.markers[1:]] == [one.id for one in detections.detections]
    outline = [[point.x, point.y] for point in footprints.markers[1].points]
    np.testing.assert_allclose(outline[:-1], clusters.footprints()[0], atol=1e-5)
    assert (footprints.markers[1].type, outline[-1]) == (Marker.LINE_STRIP, outline[0])


def test_people_get_ids_and_joints_in_metres_and_depth_never_holds_them_back(robot, network_device, tmp_path):
    person = depth_scene.BODY + np.array([0, 0, 3])
    joints = np.column_stack([(depth_scene.project(person) + np.array([0, 80])) / 10, np.full(17, 0.9)])
    model = models.constant_model(
        tmp_path / "m.onnx", np.outer([29, 33, 22, 34, 0.9, *joints.ravel()], np.arange(84) == 0)
    )
    launch = robot.launch(
        "camera",
        pose_model=model,
        device=network_device,
        track=True,
        depth="cam/depth",
        camera_info="cam/info",
    )
    topics = {"detections": Detection2DArray, "keypoints": PointCloud2, "markers": MarkerArray}
    inboxes = _, keypoints, markers = [
        robot.listen(f"pose_detector/{name}", kind) for name, kind in topics.items()
    ]
    pictures = robot.publisher("image", Image, readers=2)
    picture = image_message(np.zeros((480, 640), np.uint8))

    def joints_of(cloud):
        return np.array(read_points(cloud).ravel()[["x", "y", "z"]].tolist())

    detections, flat, cleared = robot.exchange(pictures, picture, *inboxes)
    assert (detections.detections[0].id, set(read_points(flat)["id"].ravel())) == ("0", {0})
    assert np.isnan(joints_of(flat)).all()
    assert len(cleared.markers) == 1

    depths = robot.publisher("cam/depth", Image)
    infos = robot.publisher("cam/info", CameraInfo, qos_profile_sensor_data)
    info = CameraInfo(width=640, height=480, k=depth_scene.CAMERA.ravel())
    robot.node.create_timer(0.05, lambda: infos.publish(info))
    robot.spin(3)
    metres = depth_scene.render([person])
    forms = {"32FC1": metres, "16UC1": np.round(1000 * metres).astype(np.uint16)}
    for number, (encoding, late) in enumerate([("32FC1", False), ("16UC1", True)], start=1):
        depth = Image(width=640, height=480, encoding=encoding, step=forms[encoding].strides[0])
        depth.data.frombytes(forms[encoding].tobytes())
        picture.header.stamp.nanosec = number * 10**8
        stamp = depth.header.stamp = picture.header.stamp
        for publisher, message in [(depths, depth), (pictures, picture)][:: -1 if late else 1]:
            publisher.publish(message)
            robot.spin(0.3)
            if late:
                assert np.isnan(joints_of(answer(robot, keypoints, stamp))).all()
        bones, dots = answer(robot, markers, stamp).markers[1:]
        robot.until(
            lambda stamp=stamp: (
                np.isfinite(joints_of(keypoints[-1])).all() and keypoints[-1].header.stamp == stamp
            )
        )
        np.testing.assert_allclose(joints_of(keypoints[-1]), person, atol=0.05)
        assert (bones.type, len(bones.points), len(dots.points)) == (Marker.LINE_LIST, 32, 17)
        assert dots.points[9].z == pytest.approx(2.65, abs=0.05)

    depth.encoding = "rgb8"
    depths.publish(depth)
    robot.until(lambda: "depth must be 16UC1 or 32FC1" in launch.output)


def test_camera_info_that_is_missing_blank_or_of_another_size(robot, tmp_path):
    robot.run("pose_detector", model=models.one_person(tmp_path)[1], layout="end2end", device="cpu")
    inbox, pictures = robot.listen("pose_detector/keypoints", PointCloud2), robot.publisher("image", Image)
    depths, infos = robot.publisher("depth", Image), robot.publisher("camera_info", CameraInfo)
    assert robot.set("pose_detector", "depth_tolerance", 10).successful
    picture = image_message(data.noise(64, 64))
    depth = image_message(Frame.from_array(np.full((8, 8), 2000, np.uint16), "16UC1"))

    def nose(*side_inputs):
        robot.exchange(pictures, picture, inbox)
        depth.header = picture.header
        for publisher, message in (depths, depth), *side_inputs:
            publisher.publish(message)
        robot.spin(1)
        return read_points(robot.exchange(pictures, picture, inbox)).ravel()[["x", "z"]][0].tolist()

    assert np.isnan(nose()).all()
    assert robot.status("pose_detector", lambda status: "depth arrives, but nothing on" in status["message"])
    assert np.isnan(nose((infos, CameraInfo()))).all()
    assert robot.status("pose_detector", lambda status: "joints stay in 2D" in status["message"])
    twice = CameraInfo(width=128, height=128, k=[200.0, 0.0, 64.5, 0.0, 200.0, 64.5, 0.0, 0.0, 1.0])
    assert nose((infos, twice)) == pytest.approx([2 * (20 - 32) / 100, 2])
