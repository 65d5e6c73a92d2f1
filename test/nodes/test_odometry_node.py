"""lidar_odometry by itself, as robot_localization and tf would meet it."""

import numpy as np
import pytest
from nav_msgs.msg import Odometry
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time
from sensor_msgs.msg import PointCloud2
from support import worlds
from support.data import pose
from support.ros import cloud_message, stamp_of, tf_message
from tf2_msgs.msg import TFMessage

OFFICE, MOUNT = worlds.office(), pose(0.2, 0, 0.6, yaw=90)


@pytest.mark.parametrize("publish_tf", [False, True])
def test_it_gives_the_motion_of_the_base_and_says_when_it_is_lost(robot, device, publish_tf):
    base, lidar = (f"{robot.namespace[1:]}_{name}" for name in ("base", "lidar"))
    robot.run(
        "lidar_odometry", device=device, target_frame=base, **{"publish_tf": True} if publish_tf else {}
    )
    inbox, links = (
        robot.listen("lidar_odometry/odometry", Odometry),
        robot.listen("/tf", TFMessage, wait=False),
    )
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    robot.publisher("/tf_static", TFMessage, latched).publish(tf_message(base, lidar, MOUNT))
    scans = robot.publisher("points", PointCloud2)

    def scan_at(x):
        return cloud_message(worlds.cast(OFFICE, "16 beams", pose(x) @ MOUNT).points, lidar)

    def answer(cloud, tenths):
        cloud.header.stamp = stamp = Time(nanoseconds=10**15 + tenths * 10**8).to_msg()
        scans.publish(cloud)
        return robot.until(lambda: next((one for one in inbox if stamp_of(one) == stamp), None), 20)

    robot.exchange(scans, scan_at(0), inbox)
    *_, last = (answer(scan_at(0.05 * tenths), tenths) for tenths in range(9))
    assert (last.header.frame_id, last.child_frame_id) == ("lidar_odom", base)
    place, velocity = last.pose.pose.position, last.twist.twist.linear
    assert [place.x, place.y, place.z] == pytest.approx([0.4, 0, 0], abs=0.02)
    assert [velocity.x, velocity.y, velocity.z] == pytest.approx([0.5, 0, 0], abs=0.05)
    for covariance in last.pose.covariance, last.twist.covariance:
        variances = np.linalg.eigvalsh(np.reshape(covariance, (6, 6)))
        assert 0 < variances.min() <= variances.max() < 0.1

    robot.spin(0.5)
    ours = [link for message in links for link in message.transforms if link.child_frame_id == base]
    assert bool(ours) == publish_tf
    if publish_tf:
        assert (ours[-1].header, ours[-1].transform.translation.x) == (last.header, pytest.approx(place.x))

    blind = answer(cloud_message(np.empty((0, 3)), lidar), 9)
    assert blind.twist.covariance[0] == 1e6
    assert robot.status("lidar_odometry", lambda status: status["scans_lost"] == "1")["level"] == 1
