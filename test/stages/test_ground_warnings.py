"""An input that breaks an assumption of the ground's method gets one warning, and nothing is dropped."""

import re

import numpy as np
import pytest
from support import data, models, worlds
from support.data import moved, pose

from gpu_perception import LidarSegmenter
from gpu_perception.io import scene
from gpu_perception.io.scans import read_scan

OPTICAL = pose(roll=90) @ pose(yaw=90)


def street():
    return scene.cast(0, columns=512).points


def camera_view():
    return worlds.cast(worlds.room(8, 6, 2.6), "depth camera", pose(z=0.8)).points


def laser_scan():
    bearings = np.linspace(0, 2 * np.pi, 720, endpoint=False)
    ranges = 3 / np.maximum(abs(np.cos(bearings)), 1.5 * abs(np.sin(bearings)))
    return np.column_stack([ranges * np.cos(bearings), ranges * np.sin(bearings), 0 * ranges])


BROKEN = {
    "optical frame": (lambda: moved(camera_view(), OPTICAL), "optical frame.*set target_frame"),
    "upside down": (lambda: moved(street(), pose(roll=180)), "upside down.*set target_frame"),
    "steeply tilted": (lambda: moved(street(), pose(pitch=30)), "tilted.*set target_frame"),
    "map frame": (lambda: moved(street(), pose(100, 50, 10)), "map frame.*sensor's frame"),
    "map frame, downhill": (lambda: moved(street(), pose(300, -50, -3)), "map frame.*sensor's frame"),
    "map frame, above its origin": (lambda: moved(street(), pose(z=5)), "map frame.*sensor's frame"),
    "a single level beam": (laser_scan, "no ground is in sight.*set floor_height"),
}


@pytest.mark.parametrize(("make", "words"), BROKEN.values(), ids=BROKEN)
def test_one_warning_names_the_remedy_and_clears_again(device, caplog, make, words):
    segment, points = LidarSegmenter(device=device), make()
    for _ in range(3):
        assert segment(points).obstacles.all()
    assert [record.message for record in caplog.records] == list(segment.warnings.values())
    assert re.search(words, caplog.text)
    segment(street())
    assert segment.warnings == {}


@pytest.mark.parametrize("turn", [OPTICAL, pose(roll=180), pose(pitch=30)])
def test_the_transform_is_the_remedy(device, turn):
    segment = LidarSegmenter(device=device)
    assert segment(moved(camera_view(), turn), transform=np.linalg.inv(turn)).ground.mean() > 0.2
    assert segment.warnings == {}


@pytest.mark.parametrize(
    "turn", [pose(roll=180), pose(roll=90), pose(pitch=-25), pose(pitch=45), pose(80, 0, 0)]
)
def test_real_scans_in_a_wrong_frame_are_warned_of(device, assets, turn):
    segment = LidarSegmenter(device=device)
    for name in data.LABELLED_SCANS:
        segment(moved(data.read_scan(assets, name), turn))
        assert "target_frame" in segment.warnings["ground"]


@pytest.mark.long
def test_ordinary_real_scans_get_no_warning(device, assets):
    segment, folder = LidarSegmenter(device=device), assets / "data"
    files = [*folder.glob("kitti*/velodyne/*"), *folder.glob("ouster/*.bin"), folder / "rig/p64.pcd"]
    scans = [read_scan(path) for path in [*files, folder / "nuscenes_frame/LIDAR_TOP.pcd.bin"]]
    for packed in "drives/kitti_0000/scans/*0.npz", "drives/kitti_frames/scans/*.npz", "ouster/moving/*.npz":
        scans += data.read_packed_scans(assets, packed)
    assert len(scans) > 40
    for points in scans:
        assert segment(points).ground.any()
        assert segment.warnings == {}


@pytest.mark.parametrize("floor_height", [1.73, 0, -1.2, -2.5])
def test_a_wrong_floor_height_is_named_and_drops_no_obstacle(device, floor_height):
    scan, segment = scene.cast(0, columns=512), LidarSegmenter(device=device, floor_height=floor_height)
    result = segment(scan.points)
    assert f"floor_height is {floor_height}, but the ground in sight is at -1.7" in segment.warnings["ground"]
    assert result.obstacles[np.isin(scan.labels, [scene.CAR, scene.PERSON])].mean() > 0.9


def test_too_few_points_to_tell_are_obstacles_without_a_warning(device):
    segment = LidarSegmenter(device=device)
    assert segment(data.blobs([[5, 0, -1]])).obstacles.all()
    assert segment.warnings == {}


def test_a_network_warns_of_missing_heights_too(network_device, tmp_path):
    segment = LidarSegmenter(models.lidar_folder(tmp_path), device=network_device, floor_height=0)
    segment(data.small_street())
    assert list(segment.warnings) == ["ground"]


@pytest.mark.parametrize(
    ("labels", "effect"),
    [([0, 1], "the ground counts as one large object"), ([49, 99], "obstacles count as ground")],
)
def test_ground_labels_that_do_not_suit_the_geometric_mode(labels, effect):
    segment = LidarSegmenter(device="cpu", ground_labels=labels)
    assert effect in segment.warnings["ground_labels"]
    segment.update(ground_labels=[49])
    assert segment.warnings == {}
