"""No run loses finished frames, or another run's results."""

import signal
import subprocess
import time

import cv2
import numpy as np
import pytest
from support import bags, data
from support.command import json_lines, names, run, start

from gpu_perception import Cloud
from gpu_perception.io import open_recording
from gpu_perception.wire import Header, types
from gpu_perception.wire.sensor import encode_cloud


def bag_of(folder, count, kind="MCAP"):
    cloud = Cloud.from_array(data.small_street()[::2])
    messages = (encode_cloud(Header.at(i * 10**8, "lidar"), cloud) for i in range(count))
    return bags.write(
        folder, [("/points", types.CLOUD, 1 + i / 10, raw) for i, raw in enumerate(messages)], kind
    )


@pytest.mark.parametrize("kind", ["MCAP", "SQLITE3"])
def test_names_that_mean_something_in_a_uri_stay_names(tmp_path, kind):
    bag, out = bag_of(tmp_path, 2, kind).rename(tmp_path / "a#1?%41"), tmp_path / "run #2 ?x=%2F"
    for _ in range(2):
        run("cluster", bag, "-o", out)
    assert names(tmp_path) == [bag.name, out.name]
    assert names(out) == ["a#1?%41_cluster", "a#1?%41_cluster.jsonl"]
    assert open_recording(str(out / "a#1?%41_cluster")).counts["/lidar/detections"] == 2


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupted_run_keeps_its_frames_beside_an_earlier_result(tmp_path, how):
    bag, out = bag_of(tmp_path, 600), tmp_path / "out"
    run("cluster", bag, "-o", out, "--end", 0.15)
    process = start("cluster", bag, "-o", out, "--device", "cpu")
    while process.poll() is None and not any(file.stat().st_size for file in out.glob(".*/*.jsonl")):
        time.sleep(0.01)
    process.send_signal(how)
    assert "kept in drive_cluster.partial, drive_cluster.partial.jsonl" in process.communicate()[0]
    assert (process.returncode, len(names(out)), len(json_lines(out / "drive_cluster.jsonl"))) == (130, 4, 2)
    kept = len(json_lines(out / "drive_cluster.partial.jsonl"))
    assert 0 < kept == len(bags.read(out / "drive_cluster.partial")["/lidar/detections"]) < 600


@pytest.mark.parametrize(
    ("kind", "only"), [("MCAP", "detections,points"), ("SQLITE3", "detections,points"), ("MCAP", "csv")]
)
def test_a_full_disk_keeps_the_finished_frames(tmp_path, kind, only):
    """A limit on a file's size fails its writes as a full disk does."""
    limit, out = 9_000 if only == "csv" else 2_500_000, tmp_path / "out"
    words = "cluster", bag_of(tmp_path, 100, kind), "-o", out, "--only", only, "--device", "cpu"
    done = subprocess.run(
        ["prlimit", f"--fsize={limit}", "gpu-perception", *words], capture_output=True, text=True
    )
    assert (done.returncode, "Traceback" in done.stderr) == (2, False), done.stderr
    if only == "csv":
        rows = (out / "drive_cluster.partial.csv").read_text().splitlines()
        assert len(rows) > 20
        assert len({row.count(",") for row in rows}) == 1
    else:
        kept = len(json_lines(out / "drive_cluster.partial.jsonl"))
        assert open_recording(str(out / "drive_cluster.partial")).counts["/lidar/points"] >= kept - 1 > 3


def test_results_among_the_scans_are_not_read_as_scans(tmp_path):
    data.small_street().tofile(tmp_path / "a.bin")
    run("segment", tmp_path, "-o", tmp_path)
    said = run("cluster", tmp_path, "-o", tmp_path / "out")
    assert "an earlier run's results" in said
    assert "1 frame on" in said


@pytest.mark.parametrize("only", ["points", "grid"])
def test_one_command_does_not_replace_anothers_files(tmp_path, only):
    data.small_street().tofile(scan := tmp_path / "a.bin")
    for _ in range(2):
        run("segment", scan, "-o", tmp_path / "out")
    before = [file.read_bytes() for file in sorted((tmp_path / "out").iterdir())]
    assert "is a result of segment" in run("map", scan, "-o", tmp_path / "out", "--only", only, code=2)
    assert [file.read_bytes() for file in sorted((tmp_path / "out").iterdir())] == before
    assert np.ptp(cv2.imread(str(tmp_path / "out/a.png"))) > 100
