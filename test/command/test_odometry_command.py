"""The odometry command, and tracking with and without the robot's own odometry."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support import bags, data, worlds
from support.command import json_lines, names, run

from gpu_perception import Cloud
from gpu_perception.wire import Header, types
from gpu_perception.wire.sensor import encode_cloud

MOUNT = data.pose(0.3, z=0.6, yaw=90)
START = 1_766_000_000


def robot_at(time):
    return data.pose(time - 1, yaw=15 * time)


def link(topic, seconds, parent, child, pose):
    return bags.transform_row(
        topic, seconds, parent, child, pose[:3, 3], Rotation.from_matrix(pose[:3, :3]).as_quat()
    )


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    """Someone crosses at 1.2 m/s, and the frame odom jumps."""
    rows = [link("/tf_static", START, "base", "lidar", MOUNT)]
    for frame in range(16):
        time, jump = frame / 10, data.pose(y=0.3 * (frame > 9), yaw=3 * (frame > 9))
        world = [one for one in worlds.office() if one.name != "table"] + worlds.person(
            2, 1.2 * time - 1.5, 90
        )
        cloud = Cloud.from_array(worlds.cast(world, "16 beams", robot_at(time) @ MOUNT, frame).points)
        header = Header.at(START * 10**9 + frame * 10**8, "lidar")
        rows.append(link("/tf", START + time, "odom", "base", jump @ robot_at(time)))
        rows.append(("/points", types.CLOUD, START + time, encode_cloud(header, cloud)))
    return bags.write(tmp_path_factory.mktemp("odometry"), rows)


def test_a_bag_gives_tum_poses_and_odometry_messages(bag, tmp_path):
    assert "a way of 1.5 m" in run("odometry", bag, "-o", tmp_path, "--target-frame", "base")
    assert names(tmp_path) == ["drive_odometry", "drive_odometry_poses.txt"]
    lines = (tmp_path / "drive_odometry_poses.txt").read_text().splitlines()
    assert lines[3].split()[0] == f"{START}.300000000"
    truth = [1.5, 0, 0, *Rotation.from_euler("z", 22.5, degrees=True).as_quat()]
    assert np.array(lines[-1].split(), float)[1:] == pytest.approx(truth, abs=0.02)

    written = bags.read(tmp_path / "drive_odometry")
    assert "/lidar_odometry/points" not in written
    first, *_, last = written["/lidar_odometry/odometry"]
    assert (last.header.frame_id, last.child_frame_id) == ("lidar_odom", "base")
    linear, angular = last.twist.twist.linear, last.twist.twist.angular
    assert (linear.x, linear.y, angular.z) == pytest.approx((0.93, -0.37, 0.26), abs=0.06)
    assert (first.twist.covariance[0], 0 < last.twist.covariance[0] < 0.01) == (1e6, True)


def test_the_way_can_be_viewed(bag, tmp_path):
    pytest.importorskip("rerun")
    run("odometry", bag, "-o", tmp_path, "--save-view")
    assert "drive_odometry.rrd" in names(tmp_path)


def test_files_give_poses_too(tmp_path):
    for frame in range(3):
        points = worlds.cast(worlds.office(), "16 beams", data.pose(frame / 10, z=0.6)).points
        np.c_[points, 0 * points[:, 0]].tofile(tmp_path / f"{frame}.bin")
    run("odometry", tmp_path, "-o", tmp_path / "out")
    (path,) = (tmp_path / "out").iterdir()
    assert np.loadtxt(path)[:, 1] == pytest.approx([0, 0.1, 0.2], abs=0.01)


def movers(bag, folder, *flags):
    run("cluster", bag, "-o", folder, "--preset", "indoor", "--track", "--target-frame", "base", *flags)
    frames = json_lines(folder / "drive_cluster.jsonl")
    return [[one["velocity"] for one in frame["detections"] if one["moving"]] for frame in frames]


@pytest.mark.parametrize("flags", [(), ("--tracking-frame", "odom"), ("--fixed-frame", "odom")])
def test_only_the_walker_moves_with_or_without_tf(bag, tmp_path, flags):
    found = movers(bag, tmp_path, *flags)
    assert [len(frame) for frame in found[7:]] == [1] * 9
    assert np.hypot(*found[-1][0][:2]) == pytest.approx(1.2, abs=0.2)


@pytest.mark.parametrize("flag", ["--tracking-frame", "--fixed-frame"])
def test_without_scan_matching_tf_is_taken_at_its_word(bag, tmp_path, flag):
    found = movers(bag, tmp_path, "--no-scan-matching", flag, "odom")
    assert [len(frame) for frame in found[7:10]] == [1] * 3
    assert (
        "odometry"
        not in run("cluster", bag, "-o", tmp_path, "--track", "--no-scan-matching", "--end", 0).split()
    )
