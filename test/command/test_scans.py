import numpy as np
import pytest
from pypcd4 import Encoding, PointCloud
from support import data, models
from support.command import json_lines, names, run

from gpu_perception import EuclideanClusterer, FrameError, LidarSegmenter
from gpu_perception.io import scene
from gpu_perception.io.scans import read_scan

PLAIN = "--preset", "none"
POINTS = data.small_street()


@pytest.fixture
def scans(tmp_path):
    (tmp_path / "in").mkdir()
    return tmp_path / "in"


def test_every_format_gives_the_librarys_clusters(device, scans, tmp_path):
    POINTS.tofile(scans / "kitti été 1.BIN")
    np.column_stack([POINTS, np.zeros(len(POINTS), "f4")]).tofile(scans / "nuscenes.PCD.bin")
    for encoding in "ascii", "binary", "binary_compressed":
        PointCloud.from_xyzi_points(POINTS).save(scans / f"{encoding}.Pcd", Encoding(encoding))
    for stray in "notes.txt", "._hidden.bin", "metadata.yaml":
        (scans / stray).write_text("?")
    (scans / "folder.bin").mkdir()

    output = run("cluster", scans, "-o", tmp_path / "out", "--device", device, "--tolerance", "0.8", *PLAIN)
    assert f"5 frames on {device}, 0 skipped" in output
    assert [line.split()[0] for line in output.splitlines()[-4:-1]] == ["segment", "cluster", "write"]
    labels = LidarSegmenter(device="cpu")(POINTS).labels
    expected = EuclideanClusterer(tolerance=0.8, device="cpu")(POINTS, labels)
    for name in "kitti été 1", "nuscenes", "ascii", "binary", "binary_compressed":
        packed = np.fromfile(tmp_path / f"out/{name}.label", "<u4")
        np.testing.assert_array_equal([packed & 0xFFFF, packed >> 16], [labels, expected.labels + 1])
        saved = PointCloud.from_path(tmp_path / f"out/{name}.pcd")
        np.testing.assert_allclose(saved.numpy(("x", "y", "z", "intensity")), POINTS, atol=1e-6)
        np.testing.assert_array_equal(saved.pc_data["cluster"], expected.labels)
    for record in json_lines(tmp_path / "out/in_cluster.jsonl"):
        np.testing.assert_allclose([one["box"] for one in record["detections"]], expected.boxes, atol=1e-3)
        assert [one["points"] for one in record["detections"]] == expected.sizes.tolist()


def test_what_segment_writes_is_what_cluster_reads(network_device, scans, tmp_path):
    POINTS.tofile(scans / "a.bin")
    model = models.lidar_folder(tmp_path / "model")
    run(
        "segment",
        scans,
        "-o",
        tmp_path / "labelled",
        "--model",
        model,
        "--device",
        network_device,
        "--no-use-knn",
    )
    assert names(tmp_path / "labelled") == ["a.label", "a.pcd", "a.png"]
    labels = LidarSegmenter(model, use_knn=False, device=network_device)(POINTS).labels
    np.testing.assert_array_equal(np.fromfile(tmp_path / "labelled/a.label", "<u4"), labels)

    flags = "--no-segment", "--only", "detections", "--ego-box", "-9,-9,-9,9,9,9", *PLAIN
    run("cluster", tmp_path / "labelled", "-o", tmp_path / "out", *flags)
    assert names(tmp_path / "out") == ["labelled_cluster.jsonl"]
    (record,) = json_lines(tmp_path / "out/labelled_cluster.jsonl")
    expected = EuclideanClusterer(ego_box=(-9, -9, -9, 9, 9, 9))(POINTS, labels)
    assert [one["label"] for one in record["detections"]] == expected.classes.tolist()


def test_a_folder_is_tracked_at_its_frame_rate(scans, tmp_path):
    for frame in range(12):
        scene.cast(frame / 5, (scene.car(-6, -4, speed=3),), 32, 512).points.tofile(scans / f"{frame}.bin")
    run("cluster", scans, "-o", tmp_path / "out", "--track", "--fps", 5)
    records = json_lines(tmp_path / "out/in_cluster.jsonl")
    assert [record["name"] for record in records] == [f"{frame}.bin" for frame in range(12)]
    assert {record["detections"][0]["id"] for record in records} == {0}
    velocities = [record["detections"][0]["velocity"] for record in records[4:]]
    np.testing.assert_allclose(np.median(velocities, axis=0), [3, 0, 0], atol=0.15)


def test_bad_scans_are_named_and_skipped(scans, tmp_path):
    PointCloud.from_xyzi_points(POINTS).save(scans / "good.pcd")
    whole = (scans / "good.pcd").read_bytes()
    bad = {
        "cut.bin": (POINTS.tobytes()[:-3], "no whole number of 16-byte points"),
        "cut.pcd.bin": (bytes(32), "no whole number of 20-byte points"),
        "empty.bin": (b"", "it is empty"),
        "short.pcd": (whole[:-32], "but its header says"),
        "text.pcd": (b"hello", "not a whole PCD file"),
        "unnamed.pcd": (whole.replace(b"FIELDS x", b"FIELDS u"), "exactly one field 'x'"),
    }
    for name, (content, _) in bad.items():
        (scans / name).write_bytes(content)
    (scans / "gone.bin").symlink_to("nowhere")
    lines = run("segment", scans, "-o", tmp_path / "out", "--only", "labels", code=1).splitlines()
    for name, (_, why) in (bad | {"gone.bin": (b"", "No such file")}).items():
        assert [line for line in lines if f"{name}: " in line and why in line], name
    assert names(tmp_path / "out") == ["good.label"]


PCD = """# .PCD v0.7
VERSION .7
FIELDS x y z _ intensity
SIZE 4 4 4 1 1
TYPE F F F U U
COUNT 1 1 1 1 1
WIDTH 1
HEIGHT 2
VIEWPOINT 0 0 0 1 0 0 0
POINTS 2
DATA ascii
1 2.5 3e0 0 7
nan nan nan 0 0
"""


@pytest.mark.parametrize(
    "text",
    [
        PCD,
        PCD.replace("\n", " \r\n"),
        PCD.replace(" ", "\t"),
        PCD.replace(" ", "   ") + "\n\n",
        "\ufeff" + PCD.rstrip(),
        PCD.replace("COUNT 1 1 1 1 1\n", ""),
    ],
)
def test_ascii_pcd_as_tools_and_editors_write_it(tmp_path, text):
    (tmp_path / "a.pcd").write_bytes(text.encode())
    cloud = read_scan(tmp_path / "a.pcd")
    np.testing.assert_array_equal(cloud.xyz().T, [[1, 2.5, 3], [np.nan] * 3])
    assert (cloud.height, cloud.column("intensity").floats().tolist()) == (2, [7, 0])


def test_a_decimal_comma_is_refused(tmp_path):
    (tmp_path / "a.pcd").write_text(PCD.replace("2.5", "2,5"))
    with pytest.raises(FrameError, match="2,5"):
        read_scan(tmp_path / "a.pcd")


def test_a_real_pcd_and_kittis_1053_clusters(assets, tmp_path):
    files = assets / "data/kitti/velodyne/000000.bin", assets / "data/other/vlp16.pcd"
    run("cluster", *files, "-o", tmp_path, "--no-segment", "--min-points", 1, "--min-range", 0, *PLAIN)
    vlp16 = EuclideanClusterer(min_points=1, min_range=0)(data.read_scan(assets, "vlp16"))
    assert [len(one["detections"]) for one in json_lines(tmp_path / "cluster.jsonl")] == [1053, len(vlp16)]
