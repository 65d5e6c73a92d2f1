"""merge, map, and several --topic."""

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support import bags, command, data, rigs, worlds

from gpu_perception import Cloud, CloudMerger, FrameError
from gpu_perception.frames.compressed_depth import decompress_depth
from gpu_perception.wire import Header, types
from gpu_perception.wire.sensor import encode_camera_info, encode_cloud, encode_laser_scan

WORLD = [*rigs.AISLE, rigs.pallet(2), *worlds.person(-3, 0)]
READINGS = {
    "lidar": rigs.lidar(WORLD, data.pose(0, 0, 1), "32 beams"),
    "laser": rigs.laser(WORLD, data.pose(0.3, 0, 0.2)),
    "camera": rigs.depth_camera(WORLD, data.pose(0.1, 0, 0.6, pitch=20)),
}
TOPICS = "--topic", "/lidar", "--topic", "/scan", "--topic", "/camera/depth"
ON_THE_ROBOT = "--target-frame", "base_link", "--preset", "none"


def link(topic, seconds, parent, child, matrix):
    return bags.transform_row(
        topic, seconds, parent, child, matrix[:3, 3], Rotation.from_matrix(matrix[:3, :3]).as_quat()
    )


def robot_rows(without=()):
    """Three frames. Each camera info is recorded after its picture."""
    rows = [
        link("/tf_static", 1, "base_link", name, one.mount)
        for name, one in READINGS.items()
        if name not in without
    ]
    for seconds in 1, 1.1, 1.2:
        lidar, laser, camera = (Header.at(round(seconds * 1e9), name) for name in READINGS)
        rows += [
            ("/scan", types.LASER_SCAN, seconds, encode_laser_scan(laser, READINGS["laser"].data)),
            (
                "/lidar",
                types.CLOUD,
                seconds + 0.01,
                encode_cloud(lidar, Cloud.from_array(READINGS["lidar"].data)),
            ),
            bags.image_row("/camera/depth", seconds, READINGS["camera"].data, "16UC1"),
        ]
        if "info" not in without:
            info = encode_camera_info(camera, 424, 240, np.reshape(rigs.CAMERA.k, (3, 3)))
            rows.append(("/camera/camera_info", types.CAMERA_INFO, seconds + 0.02, info))
    return rows


def merged_points(out):
    return [
        one.data.view("f4").reshape(-1, 8)[:, :3]
        for one in bags.read(out / "drive_merge")["/cloud_merger/points"]
    ]


def test_three_kinds_of_sensor_merge_as_in_python(tmp_path, device):
    said = command.run(
        "merge",
        bags.write(tmp_path, robot_rows()),
        "-o",
        tmp_path,
        *TOPICS,
        *ON_THE_ROBOT,
        "--device",
        device,
    )
    expected = CloudMerger(device="cpu")(list(READINGS.values())).xyz().T
    assert [np.abs(points - expected).max() < 1e-4 for points in merged_points(tmp_path)] == [True] * 3
    assert "warning" not in said


def test_they_are_mapped_and_clustered_and_info_suggests_it(tmp_path, device):
    bag, flags = (
        bags.write(tmp_path, robot_rows()),
        (*TOPICS, *ON_THE_ROBOT, "--preset", "indoor", "--device", device),
    )
    command.run("map", bag, "-o", tmp_path, *flags, "--floor-height", 0)
    written = bags.read(tmp_path / "drive_map")
    scan, grid = written["/obstacle_mapper/scan"][-1], written["/obstacle_mapper/grid"][-1]
    assert (scan.header.frame_id, scan.ranges[360]) == ("base_link", pytest.approx(2, abs=0.05))
    assert (grid.info.width, set(grid.data.tolist()), len(written["/obstacle_mapper/ground"])) == (
        480,
        {-1, 0, 100},
        3,
    )

    command.run("cluster", bag, "-o", tmp_path, *flags, "--only", "detections")
    centres = np.array(
        [one["box"][:2] for one in command.json_lines(tmp_path / "drive_cluster.jsonl")[-1]["detections"]]
    )
    assert [np.linalg.norm(centres - place, axis=1).min() < 0.3 for place in ((2.6, 0), (-3, 0))] == [
        True,
        True,
    ]
    assert "map " in (line := command.run("info", bag).splitlines()[-1])
    assert line.count("--topic") == 3


@pytest.mark.parametrize(
    ("without", "flags", "complaint", "left"),
    [
        ("info", (), "/camera/depth is left out: a depth image needs its camera info", ("lidar", "laser")),
        ("laser", (), "/scan is left out: no transform from 'laser' to 'base_link'", ("lidar", "camera")),
        ("", ("--fixed-frame", "base_link"), "/lidar is not deskewed, since its points have no", READINGS),
    ],
)
def test_what_one_sensor_lacks_is_said_once_and_the_others_go_on(tmp_path, without, flags, complaint, left):
    said = command.run(
        "merge", bags.write(tmp_path, robot_rows([without])), "-o", tmp_path, *TOPICS, *ON_THE_ROBOT, *flags
    )
    count = len(CloudMerger(device="cpu")([READINGS[name] for name in left]))
    assert (said.count(complaint), list(map(len, merged_points(tmp_path)))) == (1, [count] * 3)


def test_a_colour_picture_among_the_sensors_is_named(tmp_path):
    rows = [*robot_rows(), bags.image_row("/colour", 1.05, data.noise(8, 8, 3))]
    said = command.run(
        "merge", bags.write(tmp_path, rows), "-o", tmp_path, *TOPICS, "--topic", "/colour", code=1
    )
    assert ("/colour" in said, "not 'bgr8'; give the camera's depth topic" in said) == (True, True)
    assert len(merged_points(tmp_path)) == 3


@pytest.mark.parametrize(("package", "kind"), [("livox_ros_driver2", "MCAP"), ("livox_ros_driver", "ros1")])
def test_livox_messages_are_found_and_deskewed_by_the_bags_odometry(tmp_path, package, kind):
    mount = data.pose(1, 0, 1.5, pitch=10)
    points, times, truth = (part[::7] for part in rigs.skewed_scan(mount))
    rays = [
        bags.make(
            f"{package}/msg/CustomPoint",
            offset_time=round(1e9 * time),
            x=x,
            y=y,
            z=z,
            reflectivity=9,
            tag=0,
            line=1,
        )
        for time, (x, y, z) in zip(times, points, strict=True)
    ]
    details = {"timebase": 5 * 10**9, "point_num": len(rays), "lidar_id": 3, "rsvd": np.zeros(3, "u1")}
    message = bags.make(f"{package}/msg/CustomMsg", header=bags.header(5, "livox"), points=rays, **details)
    rows = [
        link("/tf", 5 + time, "odom", "base_link", rigs.on_a_curve(time)[0]) for time in np.arange(-2, 8) / 50
    ]
    rows += [link("/tf_static", 4, "base_link", "livox", mount), bags.row("/livox/lidar", 5.1, message)]
    command.run(
        "merge", bags.write(tmp_path, rows, kind), "-o", tmp_path, *ON_THE_ROBOT, "--fixed-frame", "odom"
    )
    assert np.abs(merged_points(tmp_path)[0] - truth).max() < 0.005


def test_scans_in_files_give_a_map_picture_each(tmp_path):
    np.column_stack([READINGS["lidar"].data, np.zeros(len(READINGS["lidar"].data), "f4")]).tofile(
        tmp_path / "aisle.bin"
    )
    command.run(
        "map", tmp_path / "aisle.bin", "-o", tmp_path / "out", "--mount", "0,0,1,0,0,0", "--snow-range", 5
    )
    picture = cv2.imread(str(tmp_path / "out/aisle.png"), cv2.IMREAD_UNCHANGED)
    assert (command.names(tmp_path / "out"), picture[240, 260], picture[100, 240]) == (
        ["aisle.pcd", "aisle.png"],
        254,
        205,
    )
    assert 0 in picture[210:218, 260]


def test_compressed_depth_in_millimetres_and_in_inverse_metres():
    metres, scale, offset = np.array([[0.5, 2, 7.5, np.nan]]), 10100, -1009
    inverse, millimetres = (
        np.nan_to_num(one).astype("u2") for one in (scale / metres + offset, 1000 * metres)
    )
    head = bytes(4) + np.array([scale, offset], "<f4").tobytes()
    png, inverse_png = (cv2.imencode(".png", one)[1].tobytes() for one in (millimetres, inverse))
    assert decompress_depth(head + inverse_png, "32FC1; compressedDepth") == pytest.approx(
        metres, rel=1e-3, nan_ok=True
    )
    for message in head + png, png:
        assert np.array_equal(decompress_depth(message, "16UC1; compressedDepth png"), millimetres)
    for message, described, complaint in [
        (head + bytes(99), "16UC1; compressedDepth rvl", "format to png"),
        (cv2.imencode(".jpg", data.noise(8, 8))[1].tobytes(), "jpeg", "compressedDepth topic"),
        (head + png[:40], "16UC1", "cut short"),
    ]:
        with pytest.raises(FrameError, match=complaint):
            decompress_depth(message, described)
