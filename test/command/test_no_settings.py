"""The shortest commands, on recordings as they come."""

import csv
import math

import cv2
import numpy as np
import pytest
from support import bags, cameras, data, drives, models, worlds
from support.command import json_lines, names, run

from gpu_perception import Cloud
from gpu_perception.io import open_recording
from gpu_perception.wire import Header, types
from gpu_perception.wire.sensor import encode_camera_info, encode_cloud

PARKED = worlds.box("car", 14, 0, (4.2, 1.8, 1.3), 0.2)


def test_the_settings_follow_a_drive_from_a_hall_into_a_yard(device):
    chain, mount, fitted = drives.Chain("auto", device, track=False), data.pose(z=0.8), []
    pair = [*worlds.person(3, 0), *worlds.person(3, 0.75)]
    for second, world in enumerate([[*worlds.room(10, 8, 2.6), *pair]] * 2 + [worlds.street()] * 6):
        found = chain.objects(worlds.cast(world, "16 beams", mount).points, second)
        fitted.append((chain.stages["cluster"].settings.tolerance, found.names.count("object")))
    assert fitted[1] == (0.18, 2)
    assert fitted[-1][0] == pytest.approx(0.35)


def test_a_given_setting_stands_and_a_low_ceiling_is_no_object(device):
    chain = drives.Chain("auto", device, track=False, tolerance=0.5)
    found = chain.objects(
        worlds.cast([*worlds.room(70, 60, 2.4), PARKED], "16 beams", data.pose(z=1.2)).points
    )
    assert chain.stages["cluster"].settings.tolerance == 0.5
    assert (found.boxes[:, 2] + found.boxes[:, 5] / 2 + 1.2).max() < 2.3


@pytest.mark.long
def test_a_mast_is_no_object_but_those_who_keep_pace_are(device, caplog):
    chain = drives.Chain("auto", device, scan_matching=False)

    def world_at(time):
        mast, car = (
            worlds.box("mast", 2 * time - 0.8, 0, (0.1, 0.1, 1.5)),
            worlds.box("car", 2 * time + 4, 0, (4, 1.8, 1.5)),
        )
        return [worlds.FLOOR, mast, car, *worlds.person(2 * time, 1.2)]

    steps = drives.cast_drive(chain, 18, world_at, "16 beams", lambda time: data.pose(2 * time, z=0.8))
    found = [set(step.names[step.clusters.labels >= 0]) for step in steps]
    assert {"mast", "car", "person"} <= found[5]
    assert {"car", "person"} <= found[-1] - {"mast"} == found[-1]
    (warning,) = [one.message for one in caplog.records if "ego_box" in one.message]
    low, high = np.array(warning.split()[-2].split(","), float).reshape(2, 3)
    assert (low[0], high[1]) == (pytest.approx(-0.9, abs=0.1), pytest.approx(0.15, abs=0.1))


@pytest.mark.parametrize(("roll", "pitch"), [(0, 0), (-5, 44), (20, -10)])
def test_info_gives_a_mount_that_levels_the_scan(tmp_path, roll, pitch):
    points = worlds.cast(worlds.street(), "64 beams", data.pose(z=1.6, roll=roll, pitch=pitch)).points
    np.save(tmp_path / "a.npy", points)
    mount = np.array(run("info", tmp_path / "a.npy").partition("--mount ")[2].split()[0].split(","), float)
    np.testing.assert_allclose(mount, [0, 0, 1.6, math.radians(roll), math.radians(pitch), 0], atol=0.02)


def test_a_sole_depth_camera_without_tf_is_found_and_levelled(tmp_path):
    rows, columns = np.indices((150, 200)).reshape(2, -1)
    rays = np.column_stack([columns - 100, rows - 75, np.full(len(rows), 125)]) / 125
    pose = data.pose(z=0.9, pitch=20) @ cameras.OPTICAL
    down = (rays @ pose[:3, :3].T)[:, 2]
    to_floor, to_wall = (
        np.where(down < 0, -0.9 / np.minimum(down, -1e-9), 99),
        4 / (rays @ pose[:3, :3].T)[:, 0],
    )
    depth = (1000 * np.minimum(to_floor, to_wall)).astype(np.uint16).reshape(150, 200)
    info = encode_camera_info(
        Header.at(0, "camera"), 200, 150, np.array([[125, 0, 100], [0, 125, 75], [0, 0, 1]])
    )
    colour = bags.image_row("/colour", 1, data.noise(150, 200, 3))
    bag = bags.write(
        tmp_path,
        [("/camera_info", types.CAMERA_INFO, 1, info), colour, bags.image_row("/depth", 1, depth, "16UC1")],
    )
    assert "0.90 m over the ground, with roll 0.0° and pitch 20.0°" in run("info", bag)
    for flags in (), ("--mount", "0,0,0.9,0,0.349,0"):
        run("cluster", bag, "-o", tmp_path / "out", *flags)
        (frame,) = json_lines(tmp_path / "out/drive_cluster.jsonl")
        assert {round(one["centroid"][0], 1) for one in frame["detections"]} == {4.0}


def test_raw_packets_get_advice(tmp_path):
    bag = bags.write(tmp_path, [("/velodyne_packets", "velodyne_msgs/msg/VelodyneScan", 1, bytes(20))])
    assert "velodyne_transform_node" in run("info", bag)
    assert "velodyne_transform_node" in run("cluster", bag, "-o", tmp_path / "out", code=2)


def numbers(matrix):
    return " ".join(map(str, np.ravel(matrix)))


def kitti_download(root, kind):
    """Frames 0 and 2 of a parked car. Returns the folder to name, and a model that finds that car."""
    # The colour camera is beside the one that the calibration starts from.
    projection, to_camera = cameras.K @ np.eye(3, 4), np.linalg.inv(cameras.OPTICAL)[:3].copy()
    projection[0, 3], to_camera[0, 3] = 3 * cameras.K[0, 0], -3
    lens = numbers(projection)
    dates = "".join(f"2011-09-26 13:02:25.{i}5000000{i}\n" for i in range(3))
    given, scans, pictures, texts = {
        "raw": (
            "day/drive_sync",
            "day/drive_sync/velodyne_points/data",
            "day/drive_sync/image_02/data",
            {
                "day/calib_cam_to_cam.txt": f"calib_time: 09-Jan-2012 13:57:47\nP_rect_02: {lens}",
                "day/calib_velo_to_cam.txt": f"R: {numbers(to_camera[:, :3])}\nT: {numbers(to_camera[:, 3])}",
                "day/drive_sync/velodyne_points/timestamps.txt": dates,
                "day/drive_sync/image_02/timestamps.txt": dates,
            },
        ),
        "odometry": (
            "00",
            "00/velodyne",
            "00/image_2",
            {
                "00/calib.txt": f"P2: {numbers(projection)}\nTr: {numbers(to_camera)}",
                "00/times.txt": "0\n1e-1\n2.5e-1",
            },
        ),
        "tracking": (
            "velodyne/0001",
            "velodyne/0001",
            "image_02/0001",
            {"calib/0001.txt": f"P2: {lens}\nR_rect 1 0 0 0 1 0 0 0 1\nTr_velo_cam {numbers(to_camera)}"},
        ),
    }[kind]
    mount = data.pose(z=1.2)
    points = np.pad(worlds.cast([worlds.FLOOR, PARKED], "64 beams", mount).points[:, :3], [(0, 0), (0, 1)])
    files = {name: text.encode() for name, text in texts.items()}
    for frame in 0, 2:
        files[f"{scans}/{frame:06}.bin"] = points.astype("f4").tobytes()
        files[f"{pictures}/{frame:06}.png"] = cv2.imencode(".png", np.full((600, 800, 3), 90, np.uint8))[
            1
        ].tobytes()
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
    box = (cameras.box_around([PARKED], mount @ cameras.OPTICAL) + np.array([0, 100] * 2)) * 64 / 800
    return root / given, models.constant_model(root / "car.onnx", [[*box, 0.9, 2]])


@pytest.mark.parametrize(
    ("kind", "stamp"),
    [("raw", (1317042145, 250000002)), ("odometry", (1, 250000000)), ("tracking", (1, 200000000))],
)
def test_a_kitti_download_brings_its_stamps_pictures_and_calibration(tmp_path, kind, stamp):
    (folder, model), out = kitti_download(tmp_path, kind), tmp_path / "out"
    run(
        "cluster",
        folder,
        "-o",
        out,
        "--detector",
        model,
        "--device",
        "cpu",
        "--params-file",
        whole_picture(tmp_path),
    )
    last = json_lines(out / f"{folder.name}_cluster.jsonl")[-1]
    assert (tuple(last["stamp"].values()), last["detections"][0]["class"]) == (stamp, "car")
    assert set(np.fromfile(out / "000002.label", "<u4") & 0xFFFF) >= {10, 49}
    assert [message.topic for message in open_recording(str(folder))][:4] == [
        "/tf_static",
        "points",
        "camera_info",
        "image",
    ]


def whole_picture(folder):
    """A model with a constant answer would give it in each tile."""
    (folder / "p.yaml").write_text("object_detector: {ros__parameters: {tiles: 0}}")
    return folder / "p.yaml"


def frames_of(video):
    capture = cv2.VideoCapture(str(video))
    frames = []
    while (frame := capture.read())[0]:
        frames.append(frame[1])
    return frames


@pytest.mark.parametrize("command", ["cluster", "map", "odometry", "detect"])
def test_a_video_has_every_frame(tmp_path, command):
    bag, model = bags.street_with_camera(tmp_path, frames=3)
    flags = {
        "cluster": ["--track", "--detector", model, "--params-file", whole_picture(tmp_path)],
        "detect": ["--model", model],
    }
    run(command, bag, "-o", tmp_path / "out", "--video", "--device", "cpu", *flags.get(command, ()))
    frames = frames_of(tmp_path / f"out/drive_{command}.mp4")
    assert (len(frames), frames[-1].max() > 150) == (3, True)
    if command == "cluster":  # the car's box, from above and in the camera's black picture
        is_blue = (frames[-1][..., 0] > 110) & (frames[-1][..., 0] > 1.5 * frames[-1][..., 2])
        assert min(is_blue[300:420, 500:960].sum(), is_blue[:, 960:].sum()) > 100


def test_a_bag_gives_labels_with_names_and_motion(tmp_path):
    rows = []
    for frame in range(8):
        world = [*worlds.room(30, 20, 4), *worlds.person(5, 0.13 * frame)]
        scan = worlds.cast(world, "16 beams", data.pose(z=1), frame)
        rows.append(
            (
                "/points",
                types.CLOUD,
                1 + frame / 10,
                encode_cloud(Header.at(frame * 10**8, "lidar"), Cloud.from_array(scan.points)),
            )
        )
    run("cluster", bags.write(tmp_path, rows), "-o", tmp_path / "out", "--track", "--only", "labels,csv")
    assert names(tmp_path / "out")[:2] == ["drive_cluster.csv", "drive_cluster_000000.label"]
    labels = np.fromfile(tmp_path / "out/drive_cluster_000007.label", "<u4") & 0xFFFF
    assert (labels[scan.names == "person"] == 254).mean() > 0.85
    assert (labels[scan.names != "person"] == 254).sum() == 0
    with (tmp_path / "out/drive_cluster.csv").open() as file:
        (walker,) = [row for row in csv.DictReader(file) if (row["frame"], row["moving"]) == ("7", "True")]
    assert (walker["class"], float(walker["vy"])) == ("person", pytest.approx(1.3, abs=0.3))


def test_a_name_that_looks_like_a_formula_stays_text(tmp_path):
    bag = bags.write(tmp_path, [bags.image_row("/image", 1, data.noise(64, 64, 3))])
    model = models.constant_model(
        tmp_path / "a.onnx", [[1, 2, 9, 9, 0.9, 0]], metadata={"names": {0: "=1+1"}}
    )
    run("detect", bag, "-o", tmp_path / "out", "--model", model, "--only", "csv,coco")
    assert names(tmp_path / "out") == ["drive_detect.csv", "drive_detect_coco.json"]
    assert (
        (tmp_path / "out/drive_detect.csv")
        .read_text()
        .splitlines()[1]
        .endswith(",,'=1+1,0.9,1.0,2.0,9.0,9.0")
    )


def test_help_shows_the_common_flags_first():
    common, further = run("cluster", "--help").split("Further options")
    assert ("--video" in common, "--min-points" in further, common.count("\n  -") < 20) == (True, True, True)
