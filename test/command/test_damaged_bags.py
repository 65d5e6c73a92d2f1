"""Bags as crashes, splitting, compression and other writers leave them."""

import contextlib
import resource
import shutil
import sqlite3
from pathlib import Path

import numpy as np
import pytest
import zstandard
from mcap.writer import CompressionType, IndexType, Writer
from support import bags, data
from support.command import json_lines, names, run

from gpu_perception import Cloud
from gpu_perception.core.errors import FrameError
from gpu_perception.io import open_recording
from gpu_perception.wire import Header, types
from gpu_perception.wire.sensor import encode_cloud


def scans(count, first=0):
    rows = []
    for number in range(first, first + count):
        cloud = Cloud.from_array(np.random.default_rng(number).random((2000, 4), np.float32))
        message = bytes(encode_cloud(Header.at((50 + number) * 10**9, "lidar"), cloud))
        rows.append(("/points", types.CLOUD, 50 + number, message))
    return rows


def payloads(rows):
    return [row[-1] for row in rows]


def read(path):
    """The messages, and the complaint that ended them, if any."""
    found = []
    try:
        found.extend(bytes(message.data) for message in open_recording(str(path)))
    except FrameError as error:
        return found, str(error)
    return found, ""


def write_mcap(path, rows, **options):
    with path.open("wb") as file:
        writer = Writer(file, **options)
        writer.start("ros2")
        channel = writer.register_channel(
            "/points", "cdr", writer.register_schema(types.CLOUD, "ros2msg", b"")
        )
        for _, _, seconds, message in rows:
            writer.add_message(channel, seconds * 10**9, message, seconds * 10**9)
        writer.finish()
    return path


def split_bag(folder, parts):
    (bag := folder / "drive").mkdir()
    return [write_mcap(bag / f"drive_{part}.mcap", scans(2, 2 * part), chunk_size=1) for part in range(parts)]


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.mark.parametrize(
    "options",
    [
        {"index_types": IndexType.CHUNK},
        {"index_types": IndexType.NONE, "use_statistics": False, "repeat_channels": False},
        {"use_chunking": False},
        {"compression": CompressionType.LZ4, "chunk_size": 1},
        {"compression": CompressionType.NONE, "enable_crcs": False},
    ],
)
def test_an_mcap_file_gives_every_message_however_it_was_written(tmp_path, options):
    assert read(write_mcap(tmp_path / "a.mcap", scans(3), **options)) == (payloads(scans(3)), "")


@pytest.mark.parametrize("kind", ["MCAP", "SQLITE3"])
def test_a_cut_file_gives_every_whole_message_and_stays_as_it_is(tmp_path, kind):
    rows = scans(12)
    bag = bags.write(tmp_path, rows, kind)
    (file,) = bag.glob("drive*")
    whole = file.read_bytes()
    for number in 2, 5, 11:
        middle = whole.index(rows[number][-1][16000:16016])
        file.write_bytes(whole[:middle])
        before = contents(bag)
        found, complaint = read(bag)
        # SQLite may have moved the start of an earlier message to behind the cut.
        assert found == [message for message in payloads(rows[:number]) if message[:64] in whole[:middle]]
        assert len(found) >= number - 1
        assert "breaks off" in complaint
        assert contents(bag) == before


def test_a_damaged_chunk_costs_only_its_messages(tmp_path):
    rows = scans(3)
    path = write_mcap(tmp_path / "a.mcap", rows, chunk_size=1, compression=CompressionType.NONE)
    path.write_bytes(path.read_bytes().replace(rows[1][-1][9000:9016], bytes(16)))
    found, complaint = read(path)
    assert found == payloads(rows[::2])
    assert "a chunk is lost" in complaint


def test_the_write_ahead_log_holds_the_last_messages(tmp_path):
    rows = scans(3)
    bag = bags.write(tmp_path, rows[:1], "SQLITE3")
    with contextlib.closing(sqlite3.connect(next(bag.glob("*.db3")), isolation_level=None)) as recorder:
        recorder.execute("pragma journal_mode = wal")
        for _, _, seconds, message in rows[1:]:
            recorder.execute("insert into messages values (null, 1, ?, ?)", [seconds * 10**9, message])
        killed = shutil.copytree(bag, tmp_path / "killed")
    before = contents(killed)
    assert read(killed) == (payloads(rows), "")
    assert contents(killed) == before


@pytest.mark.parametrize("metadata", [None, "", "a: [", "rosbag2_bagfile_information: {version: 5}"])
def test_a_split_bag_opens_by_its_folder_or_any_file(tmp_path, metadata):
    parts = split_bag(tmp_path, 11)
    bag = parts[0].parent
    if metadata is not None:
        (bag / "metadata.yaml").write_text(metadata)
    packed = parts[3].rename(bag / "drive_3.mcap.zstd")
    packed.write_bytes(zstandard.compress(packed.read_bytes()))
    for path in bag, parts[0], packed, parts[10]:
        assert read(path) == (payloads(scans(22)), "")


def test_messages_that_are_compressed_one_by_one(tmp_path):
    rows = [(*row[:3], zstandard.compress(row[3])) for row in scans(2)]
    assert read(bags.write(tmp_path, rows, "SQLITE3")) == (payloads(scans(2)), "")


def test_a_missing_part_and_a_cut_one_are_named_and_the_rest_is_written(tmp_path):
    parts = split_bag(tmp_path, 3)
    parts[1].unlink()
    parts[2].write_bytes(parts[2].read_bytes()[:45000])
    output = run("cluster", parts[0].parent, "-o", tmp_path / "out", "--only", "detections", code=1)
    assert "its part drive_1 is missing; drive_2.mcap: it breaks off" in output
    assert [line["stamp"]["sec"] for line in json_lines(tmp_path / "out/drive_cluster.jsonl")] == [50, 51, 54]


def test_a_chunk_that_would_unpack_beyond_reason_is_refused(tmp_path):
    path = write_mcap(tmp_path / "a.mcap", [("", "", 1, bytes(2**27 + 2**22))])
    found, complaint = read(path)
    assert (found, "would unpack" in complaint) == ([], True)


def test_a_ros1_record_that_claims_gigabytes_is_refused_where_memory_is_short(tmp_path):
    path = bags.write(tmp_path, scans(1), "ros1")
    version, rest = path.read_bytes().split(b"\n", 1)
    path.write_bytes(version + b"\n\xff\xff\xff\xff" + rest[4:])
    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    limits = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (in_use + 2**30, limits[1]))
    try:
        found, complaint = read(path)
    finally:
        resource.setrlimit(resource.RLIMIT_AS, limits)
    assert (found, "a record is damaged" in complaint) == ([], True)


def test_a_bad_transform_message_is_named_and_skipped(tmp_path):
    good = bags.transform_row("/tf_static", 49, "base_link", "lidar", (0, 0, 1), (0, 0, 0, 1))
    bag = bags.write(tmp_path, [good, ("/tf", good[1], 49.5, good[3][:30]), *scans(2)])
    output = run("cluster", bag, "-o", tmp_path / "out", "--target-frame", "base_link", code=1)
    assert "skipping the message of /tf at 49.500 s" in output
    assert len(json_lines(tmp_path / "out/drive_cluster.jsonl")) == 2


def test_a_frame_id_of_a_megabyte_costs_its_frame(tmp_path):
    message = encode_cloud(Header.at(0, "x" * 10**6), Cloud.from_array(data.small_street()))
    bag = bags.write(tmp_path, [("/points", types.CLOUD, 49, message), *scans(1)])
    assert "a frame id has at most 1,024 bytes" in run("cluster", bag, "-o", tmp_path / "out", code=1)


def test_a_rerun_leaves_nothing_of_the_earlier_bag(tmp_path):
    for kind in "SQLITE3", "MCAP":
        (tmp_path / kind).mkdir()
        run("segment", bags.write(tmp_path / kind, scans(1), kind), "-o", tmp_path / "out")
        (tmp_path / "out/drive_segment/notes.txt").touch()
    assert names(tmp_path / "out/drive_segment") == ["drive_segment.mcap", "metadata.yaml", "notes.txt"]
