"""Finding out what a recording holds, and running on a part of it."""

import re
import shlex

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support import bags, data
from support.command import json_lines, run

from gpu_perception import Cloud
from gpu_perception.wire import Header, types
from gpu_perception.wire.sensor import encode_cloud


@pytest.fixture
def drive(tmp_path):
    """Five scans at 10 Hz, with a gap before the last."""
    rows = [bags.transform_row("/tf_static", 50, "base_link", "lidar", (0, 0, 1.7), (0, 0, 0, 1))]
    for seconds in 50, 50.1, 50.2, 50.3, 51:
        message = encode_cloud(
            Header.at(round(seconds * 1e9), "lidar"), Cloud.from_array(data.small_street())
        )
        rows.append(("/points", types.CLOUD, seconds, message))
    return bags.write(tmp_path, rows)


def test_info_describes_a_bag_and_its_suggestion_works(drive, tmp_path, monkeypatch):
    output = run("info", drive)
    assert "/points  PointCloud2, 5 messages at 10.0 Hz, 1 gap of up to 0.70 s" in output
    assert "fields x y z intensity" in output
    assert "tf frames: base_link, lidar" in output
    monkeypatch.chdir(tmp_path)
    summary = run(
        *shlex.split(output.partition("try: gpu-perception")[2].splitlines()[0]), "--preset", "none"
    )
    lines = json_lines(tmp_path / "out/drive_cluster.jsonl")
    assert [line["frame_id"] for line in lines] == ["base_link"] * 5
    count = len(lines[0]["detections"])
    assert f"found in a frame, on average: {count}.0 × object; {count} tracks" in summary


def test_start_and_end_choose_frames(drive, tmp_path):
    run("cluster", drive, "-o", tmp_path / "out", "--only", "detections", "--start", 0.1, "--end", 0.25)
    stamps = [line["stamp"]["nanosec"] for line in json_lines(tmp_path / "out/drive_cluster.jsonl")]
    assert stamps == [10**8, 2 * 10**8]
    assert "no frame lies between" in run("cluster", drive, "-o", tmp_path / "out", "--start", 5, code=2)


def test_a_mount_stands_in_for_tf(tmp_path):
    points, turn = data.small_street().copy(), Rotation.from_euler("xyz", [0.1, 0.5, 1])
    points.tofile(tmp_path / "level.bin")
    points[:, :3] = turn.inv().apply(points[:, :3])
    points.tofile(tmp_path / "tilted.bin")
    found = []
    for name, mount in ("level", "0,0,0,0,0,0"), ("tilted", "1,0,2,0.1,0.5,1"):
        run("cluster", tmp_path / f"{name}.bin", "-o", tmp_path / "out", "--mount", mount)
        (line,) = json_lines(tmp_path / f"out/{name}_cluster.jsonl")
        assert line["frame_id"] == "base_link"
        found.append(np.array(max(line["detections"], key=lambda one: one["points"])["centroid"]))
    np.testing.assert_allclose(found[1] - found[0], [1, 0, 2], atol=0.05)
    in_degrees = "--mount", "0,0,1,0,30,0"
    assert "in radians" in run("cluster", tmp_path / "level.bin", "-o", tmp_path / "out", *in_degrees, code=2)


def test_segment_says_how_much_is_ground(drive, tmp_path):
    share = re.search(r"found: (\d+)% of the points", run("segment", drive, "-o", tmp_path / "out"))[1]
    messages = bags.read(tmp_path / "out/drive_segment")
    obstacles = messages["/lidar_segmenter/obstacles"][0].width / len(data.small_street())
    assert int(share) == pytest.approx(100 * (1 - obstacles), abs=1)
