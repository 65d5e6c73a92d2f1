"""Names from cameras, through the launch files."""

import numpy as np
import pytest
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from rclpy.time import Time
from sensor_msgs.msg import CameraInfo, PointCloud2
from support import bags, cameras, data, worlds
from support.command import json_lines, run
from support.ros import cloud_message, tf_message
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection2D, Detection2DArray, Detection3DArray, ObjectHypothesisWithPose


def names_of(message):
    return sorted(one.results[0].hypothesis.class_id for one in message.detections)


@pytest.mark.parametrize("way", [{}, {"use_composition": False}], ids=str)
def test_a_replay_gives_the_commands_objects(robot, network_device, tmp_path, way):
    prefix = f"{robot.namespace[1:]}_"
    bag, model = bags.street_with_camera(tmp_path, prefix)
    (file := tmp_path / "p.yaml").write_text(
        "/**: {ros__parameters: {camera_timeout: 0.4, queue_size: 9, tf_timeout: 1}}"
    )
    flags = "--track", "--tracking-frame", f"{prefix}odom", "--device", network_device, "--params-file", file
    run("cluster", bag, "-o", tmp_path, "--detector", model, *flags)
    expected = json_lines(tmp_path / "drive_cluster.jsonl")[-1]["detections"]

    inbox = robot.listen("lidar/detections", Detection3DArray, wait=False)
    arguments = {
        "track": True,
        "tracking_frame": f"{prefix}odom",
        "device": network_device,
        "params_file": file,
    }
    launch = robot.launch("perception", bag=bag, detector_model=model, **arguments, **way)
    robot.until(lambda: inbox and Time.from_msg(inbox[-1].header.stamp).nanoseconds == 12.5e9)
    assert names_of(inbox[-1]) == ["car", "object"]
    for ours, theirs in zip(inbox[-1].detections, expected, strict=True):
        centre, size = ours.bbox.center.position, ours.bbox.size
        assert (int(ours.id), ours.results[0].hypothesis.class_id) == (theirs["id"], theirs["class"])
        np.testing.assert_allclose(
            [centre.x, centre.y, centre.z, size.x, size.y, size.z], theirs["box"][:6], atol=1e-3
        )
    assert "names no objects" not in launch.output


def test_anyones_detections_name_objects_late_and_while_turning_and_may_stop(robot, device):
    odom, lidar, camera = (f"{robot.namespace[1:]}_{name}" for name in ("odom", "lidar", "camera"))
    # This robot turns back and forth faster than a real one can, so only tf knows its motion.
    motion = {"tracking_frame": odom, "scan_matching": False}
    launch = robot.launch("lidar", device=device, track=True, camera_detections="cam/found", **motion)
    inbox, scans = robot.listen("lidar/detections", Detection3DArray), robot.publisher("points", PointCloud2)
    boxes = robot.publisher("cam/found", Detection2DArray, qos_profile_sensor_data, readers=0)
    infos, moving = robot.publisher("cam/camera_info", CameraInfo), robot.publisher("/tf", TFMessage)
    static = robot.publisher(
        "/tf_static", TFMessage, QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    )
    walker, frames = worlds.person(7, 0), iter(range(1000))

    def mount_at(tenths):
        return data.pose(z=1.2, yaw=8 * (tenths % 2))

    def stamp_at(tenths):
        return Time(nanoseconds=10**11 + tenths * 10**8).to_msg()

    def step(with_camera=True):
        """The camera's picture is the one before, when the robot faced another way."""
        now = next(frames) + 1
        for tenths in now - 1, now:
            moving.publish(tf_message(odom, lidar, mount_at(tenths), stamp_at(tenths)))
        if with_camera:
            left, top, right, bottom = cameras.box_around(walker, mount_at(now - 1) @ cameras.OPTICAL)
            one = Detection2D(results=[ObjectHypothesisWithPose(), ObjectHypothesisWithPose()])
            for result, guess in zip(one.results, (("dog", 0.1), ("person", 0.8)), strict=True):
                result.hypothesis.class_id, result.hypothesis.score = guess
            one.bbox.center.position.x, one.bbox.center.position.y = (left + right) / 2, (top + bottom) / 2
            one.bbox.size_x, one.bbox.size_y = right - left, bottom - top
            one.header.stamp, one.header.frame_id = stamp_at(now - 1), camera
            boxes.publish(Detection2DArray(detections=[Detection2D(), one][::-1]))
        cloud = cloud_message(
            worlds.cast([worlds.FLOOR, *walker], "64 beams", mount_at(now), now).points, lidar
        )
        cloud.header.stamp = stamp_at(now)
        robot.spin(0.03)
        scans.publish(cloud)
        robot.spin(0.1)
        return names_of(inbox[-1]) if inbox else []

    robot.until(lambda: step() and "no camera info has come on cam/camera_info" in launch.output)
    infos.publish(CameraInfo(width=800, height=600, k=cameras.K.ravel()))
    assert robot.until(lambda: step() and "tf has no frame" in launch.output)
    static.publish(tf_message(lidar, camera, cameras.OPTICAL))
    robot.until(lambda: step() == ["person"])
    assert [step() for _ in range(8)] == [["person"]] * 8
    robot.until(lambda: step(with_camera=False) != ["person"] or "it has stopped" in launch.output)
    assert names_of(inbox[-1]) == ["person"]
    assert [launch.output.count(text) for text in ("no camera info", "tf has no frame", "has stopped")] == [
        1
    ] * 3
