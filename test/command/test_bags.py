import contextlib
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support import bags, data, models
from support.command import json_lines, names, run, start

from gpu_perception import Cloud, EuclideanClusterer, Field, LidarSegmenter, SobelFilter
from gpu_perception.wire import Header, types
from gpu_perception.wire.sensor import encode_cloud

LIDAR_TOPICS = [
    f"/lidar/{name}" for name in ("detections", "markers", "obstacles", "points", "range_image", "tracks")
]


def scan_row(seconds, points, topic="/os/points"):
    cloud = points if isinstance(points, Cloud) else Cloud.from_array(points)
    return topic, types.CLOUD, seconds, encode_cloud(Header.at(round(seconds * 1e9), "lidar"), cloud)


def street(count=3):
    return [scan_row(50 + i / 10, data.small_street()[i:]) for i in range(count)]


@pytest.mark.parametrize(("kind", "storage"), [("MCAP", "mcap"), ("SQLITE3", "db3"), ("ros1", "mcap")])
def test_a_bag_gives_a_bag_with_every_frame_on_the_nodes_topics(device, tmp_path, kind, storage):
    path = bags.write(tmp_path, street(), kind)
    run("cluster", path, "-o", tmp_path / "out", "--track", "--device", device, "--preset", "none")
    assert names(tmp_path / "out/drive_cluster") == [f"drive_cluster.{storage}", "metadata.yaml"]
    messages = bags.read(tmp_path / "out/drive_cluster")
    assert {topic: len(own) for topic, own in messages.items()} == dict.fromkeys(LIDAR_TOPICS, 3)
    last, points = messages["/lidar/detections"][2], data.small_street()[2:]
    assert (last.header.stamp.sec, last.header.stamp.nanosec, last.detections[0].id) == (50, 2 * 10**8, "0")
    expected = EuclideanClusterer(device="cpu")(points, LidarSegmenter(device="cpu")(points).labels)
    np.testing.assert_allclose([one.bbox.size.x for one in last.detections], expected.boxes[:, 3], atol=1e-4)


@pytest.mark.parametrize("kind", ["MCAP", "SQLITE3", "ros1"])
def test_a_bag_by_its_file_or_by_a_folder_that_holds_only_that(tmp_path, kind):
    path = bags.write(tmp_path, street(), kind)
    file = next(path.glob("drive*"), path)
    (tmp_path / "café 1").mkdir()
    file = file.rename(tmp_path / "café 1" / file.name.upper())
    for source in file, file.parent:
        assert "3 frames" in run("segment", source, "-o", tmp_path / "out", "--only", "obstacles")
    assert list(bags.read(tmp_path / "out/café 1_segment")) == ["/lidar_segmenter/obstacles"]


def test_topics_are_listed_when_there_is_doubt(tmp_path):
    path = bags.write(tmp_path, [*street(), scan_row(51, data.small_street(), "/rear")])
    output = run("cluster", path, "-o", tmp_path / "out", code=2)
    assert "give --topic one of:\n  /os/points  (3 × sensor_msgs/msg/PointCloud2)\n  /rear  (1 ×" in output
    assert "no usable messages on /front" in run("cluster", path, "-o", tmp_path, "--topic", "/front", code=2)
    assert "no Image or CompressedImage messages; its topics" in run("sobel", path, "-o", tmp_path, code=2)
    assert "1 frame on" in run("cluster", path, "-o", tmp_path / "out", "--topic", "rear")


def test_a_bad_message_costs_only_its_frame(tmp_path):
    rows = street()
    rows[1] = (*rows[1][:3], rows[1][3][:999])
    output = run("cluster", bags.write(tmp_path, rows), "-o", tmp_path, code=1)
    assert "skipping message 1 of /os/points: the message is cut short" in output
    assert [record["frame"] for record in json_lines(tmp_path / "drive_cluster.jsonl")] == [0, 2]


@pytest.mark.parametrize("switch", [[], ["--no-scan-matching"]], ids=str)
def test_target_and_tracking_frames_come_from_the_bags_transforms(tmp_path, switch):
    mount, blobs = data.pose(1, 0, 2, pitch=20), np.array([[120, 8, 0], [110, -6, 0]])
    rows = [
        bags.transform_row(
            "/tf_static", 1, "base", "lidar", mount[:3, 3], Rotation.from_matrix(mount[:3, :3]).as_quat()
        )
    ]
    for frame in range(21):  # odometry falls between the scans
        turn = Rotation.from_euler("z", 3 * (frame - 0.5), degrees=True).as_quat()
        rows.append(bags.transform_row("/tf", 9.95 + frame / 10, "odom", "base", (99.5 + frame, 0, 0), turn))
        robot = data.pose(100 + frame, yaw=3 * frame)
        places = data.moved(blobs + np.array([[0, 0, 0], [0.2 * frame, 0, 0]]), np.linalg.inv(robot @ mount))
        rows.append(scan_row(10 + frame / 10, data.blobs(places, spread=0.1)))
    flags = "-o", tmp_path, "--no-segment", "--track", "--target-frame", "base", *switch, "--tracking-frame"
    output = run("cluster", path := bags.write(tmp_path, rows), *flags, "odom", code=1 if switch else 0)
    outcome = "skipping message 20 of /os/points" if switch else "going by the scans alone"
    assert f"{outcome}: no transform from 'base' to 'odom' at" in output

    last, robot = json_lines(tmp_path / "drive_cluster.jsonl")[19], data.pose(119, yaw=57)
    parked, moving = last["detections"]
    assert (last["frame_id"], parked["id"], moving["id"]) == ("base", 0, 1)
    np.testing.assert_allclose(parked["centroid"], data.moved(blobs, np.linalg.inv(robot))[0], atol=0.05)
    np.testing.assert_allclose(
        [parked["velocity"], moving["velocity"]], [[0, 0, 0], [2, 0, 0] @ robot[:3, :3]], atol=0.1
    )
    assert len(bags.read(tmp_path / "drive_cluster")["/tf"]) == 21
    assert "its frames are: base, lidar, odom" in run("cluster", path, *flags, "map", code=2)


def test_compressed_pictures(tmp_path):
    pixels = data.noise(20, 30, 3)
    png = cv2.imencode(".png", pixels)[1].ravel()
    message = bags.make(types.COMPRESSED_IMAGE, header=bags.header(5, "camera"), format="png", data=png)
    run("sobel", bags.write(tmp_path, [bags.row("/image/compressed", 5, message)]), "-o", tmp_path)
    (edges,) = bags.read(tmp_path / "drive_sobel")["/sobel_filter/image"]
    np.testing.assert_array_equal(edges.data.reshape(20, 30), SobelFilter(device="cpu")(pixels))


@pytest.fixture
def bag_with_depth(tmp_path):
    return bags.with_depth(tmp_path)


def test_depth_that_was_recorded_late_lifts_the_poses(bag_with_depth, tmp_path):
    run("pose", bag_with_depth, "-o", tmp_path, "--depth", "/depth", *models.one_person(tmp_path))
    noses = [record["detections"][0]["joints"][0] for record in json_lines(tmp_path / "drive_pose.jsonl")]
    np.testing.assert_allclose(noses, np.outer([1, 1.5, 2], [-0.12, -0.22, 1]), atol=1e-3)
    markers = bags.read(tmp_path / "drive_pose")["/pose_detector/markers"]
    assert [[marker.ns for marker in array.markers] for array in markers] == [["", "bones", "joints"]] * 3


def test_the_view_is_saved_where_there_is_no_display(bag_with_depth, tmp_path):
    pytest.importorskip("rerun")
    run("pose", bag_with_depth, "-o", tmp_path, "--depth", "depth", "--view", *models.one_person(tmp_path))
    data.small_street().tofile(tmp_path / "a.bin")
    np.full((1, 4), np.nan, np.float32).tofile(tmp_path / "b.bin")
    run("cluster", tmp_path / "a.bin", tmp_path / "b.bin", "-o", tmp_path, "--track", "--save-view")
    assert entities(tmp_path / "drive_pose.rrd") >= {"/image", "/camera/skeletons"}
    assert entities(tmp_path / "cluster.rrd") >= {
        "/lidar/points",
        "/lidar/boxes",
        "/lidar/tracks",
        "/range_image",
    }


def entities(path):
    printed = subprocess.check_output([sys.executable, "-m", "rerun", "rrd", "print", path], text=True)
    return set(re.findall(r"/[\w/]+", printed))


def long_bag(folder, count):
    """Few points but many bytes, so that keeping any frame would show."""
    points = np.zeros((100, 512), np.float32)
    points[:, :3] = data.blobs([[5, 0, 0], [9, 0, 0]], size=50)
    fields = [Field(name, 4 * i) for i, name in enumerate("xyz")] + [Field("extra", 12, length=509)]
    folder.mkdir()
    return bags.write(folder, (scan_row(i / 10, Cloud(points, fields, 100, 1, 2048)) for i in range(count)))


@pytest.mark.long
def test_memory_stays_flat_over_1000_scans(tmp_path):
    def peak_megabytes(count):
        bag = long_bag(tmp_path / str(count), count)
        process = start(
            "cluster", bag, "-o", bag.parent, "--track", "--device", "cpu", "--ground-thickness", 0
        )
        while process.poll() is None:
            with contextlib.suppress(TypeError):  # it has just ended
                peak = int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1])
            time.sleep(0.01)
        assert f"{count:,} frames on cpu, 0 skipped" in process.communicate()[0]
        shutil.rmtree(bag.parent)
        return peak / 1024

    assert peak_megabytes(1000) - peak_megabytes(100) < 10  # of 200 read, and as many written
