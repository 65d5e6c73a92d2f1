"""Scan files as other programs write them, and files that claim to be enormous."""

import os
import struct
import tracemalloc

import laspy
import lzf
import numpy as np
import pytest
from support import data
from support.command import run, run_installed

from gpu_perception.core.errors import FrameError
from gpu_perception.io.bin_scans import BinSettings
from gpu_perception.io.scans import read_scan

XYZ = np.arange(12, dtype="f4").reshape(4, 3) / 4
LINES = "".join(f"{x} {y} {z}\n" for x, y, z in XYZ)
PLY = "ply\nformat {} 1.0\nelement vertex {}\n" + "".join(f"property float {name}\n" for name in "xyz")


def read(folder, name, content, **settings):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_scan(folder / name, BinSettings(**settings))


def compressed(planes):
    packed = lzf.compress(planes, 1000)
    return struct.pack("<II", len(packed), len(planes)) + packed


FILES = {
    "without_types.pcd": "# .PCD v.5\nCOLUMNS x y z\nPOINTS 4\nDATA ascii\n" + LINES,
    "from_windows.pcd": ("\ufeffFIELDS X Y Z\nWIDTH 4\nDATA ASCII\n" + LINES + "\n").replace("\n", "\r\n"),
    "float_in_an_integer.pcd": "FIELDS x y z ring\nSIZE 4 4 4 2\nTYPE F F F U\nPOINTS 4\nDATA ascii\n"
    + LINES.replace("\n", " 3.000000\n"),
    "padded.pcd": b"FIELDS _ a_(b) x y z _\nSIZE 1 4 4 4 4 1\nTYPE U F F F F U\nCOUNT 4 1 1 1 1 4\nPOINTS 4\n"
    + b"DATA binary\n"
    + np.pad(XYZ, [(0, 0), (2, 1)]).tobytes()
    + bytes(4096),
    "compressed.pcd": b"FIELDS h x y z\nCOUNT 2 1 1 1\nWIDTH 2\nHEIGHT 2\nDATA binary_compressed\n"
    + compressed(bytes(32) + XYZ.T.tobytes()),
    "of_pcl.ply": f"{PLY.format('binary_little_endian', 4)}element face 0\nelement camera 1\n".encode()
    + b"property float view_px\nend_header\n"
    + XYZ.tobytes()
    + bytes(4),
    "plain.xyz": LINES,
    "plain.csv": LINES.replace(" ", ","),
    "of_cloudcompare.csv": "//X,Y,Z\n" + LINES.replace(" ", ", "),
    "reordered.csv": "ring,z,y,x\n" + "".join(f"3,{z},{y},{x}\n" for x, y, z in XYZ),
    "of_pandas.csv": ",time,x,y,z,intensity,\n" + "".join(f"7,12:00:01,{x},{y},{z},,\n" for x, y, z in XYZ),
    "german_sheet.csv": '\ufeff"x";"y";"z"\r\n' + LINES.replace(" ", ";").replace(".", ",") + ";;\r\n",
    "unicode_text.csv": ("x y z\r\n" + LINES).replace(" ", "\t").encode("utf-16"),
    "text.ply": PLY.format("ascii", 4) + "end_header\n" + LINES,
    "big_endian.ply": f"{PLY.format('binary_big_endian', 4)}end_header\n".encode()
    + XYZ.astype(">f4").tobytes(),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_gives_its_points(tmp_path, name):
    np.testing.assert_array_equal(read(tmp_path, name, FILES[name]).xyz().T, XYZ)


def test_a_las_file_is_scaled_and_a_cut_one_refused(tmp_path):
    las = laspy.create(point_format=3, file_version="1.2")
    las.x, las.y, las.z = XYZ.T
    las.write(tmp_path / "a.las")
    np.testing.assert_allclose(read_scan(tmp_path / "a.las").xyz().T, XYZ)
    with pytest.raises(FrameError, match="3 points can be read, but its header says 4"):
        read(tmp_path, "b.las", (tmp_path / "a.las").read_bytes()[:-5])
    endless = bytearray((tmp_path / "a.las").read_bytes())
    endless[100:104] = b"\xff" * 4  # the number of records in the header
    with pytest.raises(FrameError, match="its header is damaged"):
        read(tmp_path, "b.las", endless)


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("a.pcd", "FIELDS x y z\nCOUNT 1 1 99999999\nPOINTS 1\nDATA binary\n", "COUNT makes a point"),
        ("a.pcd", "FIELDS x y z\nPOINTS 99999999999\nDATA binary\n", "POINTS must be"),
        ("a.pcd", "FIELDS x y z\nPOINTS 5\nDATA ascii\n" + LINES, "holds 4 points, but its header says 5"),
        ("a.pcd", b"FIELDS x y z\nPOINTS 9\nDATA binary_compressed\n\1\0\0\0\xff\xff\xff\xff\0", "damaged"),
        ("a.ply", PLY.format("ascii", 5) + "end_header\n" + LINES, "4 points can be read"),
        ("a.ply", PLY.format("binary_little_endian", 10**10) + "end_header\n", "the limit is"),
    ],
)
def test_a_file_that_holds_less_than_it_claims_is_refused(tmp_path, name, content, complaint):
    with pytest.raises(FrameError, match=complaint):
        read(tmp_path, name, content)


@pytest.mark.parametrize(
    ("columns", "dtype", "remedy"),
    [(3, "f4", "--columns 3"), (5, "f4", "--columns 5"), (4, "f8", "--doubles")],
)
def test_a_bin_of_another_layout_is_refused_with_the_flag_that_reads_it(tmp_path, columns, dtype, remedy):
    street = data.small_street()[: len(data.small_street()) // 4 * 4]
    points = np.column_stack([street, np.arange(len(street)) % 16])[:, :columns].astype(dtype)
    points.tofile(tmp_path / "a.bin")
    output = run("segment", tmp_path / "a.bin", "-o", tmp_path / "out", code=1)
    assert "does not look like a scan" in output
    assert remedy in output
    run("segment", tmp_path / "a.bin", "-o", tmp_path / "out", *remedy.split())
    np.testing.assert_array_equal(read_scan(tmp_path / "out/a.pcd").xyz().T, street[:, :3])


def test_an_enormous_picture_is_refused_by_its_header(tmp_path):
    (tmp_path / "a.pgm").write_bytes(b"P5 30000 30000 255 " + bytes(100))
    assert "it is too large" in run_installed("sobel", tmp_path / "a.pgm", "-o", tmp_path / "out", code=1)


def test_three_columns_are_noticed_where_they_are_alike(tmp_path):
    turn = np.linspace(0, 200, 20000)[:, None]
    with pytest.raises(FrameError, match="give --columns 3"):
        read(tmp_path, "a.bin", np.sin(turn + np.array([0, 2, 4])).astype("f4").tobytes())


def test_numpys_files_give_their_points(tmp_path):
    for table in XYZ.astype(float), XYZ.reshape(2, 2, 3), XYZ.view([(axis, "f4") for axis in "xyz"]):
        np.save(tmp_path / "a.npy", table)
        np.testing.assert_array_equal(read_scan(tmp_path / "a.npy").xyz().T, XYZ)
    np.save(tmp_path / "a.npy", np.array([{}]))
    with pytest.raises(FrameError):
        read_scan(tmp_path / "a.npy")


def test_windows_own_nan_is_one(tmp_path):
    cloud = read(tmp_path, "a.pcd", "FIELDS x y z\nPOINTS 2\nDATA ascii\n-nan(ind) nan(snan) 1\n1 2 3\n")
    np.testing.assert_array_equal(cloud.xyz().T, [[np.nan, np.nan, 1], [1, 2, 3]])


def test_laz_is_read(tmp_path):
    points = laspy.create(point_format=3)
    points.x, points.y, points.z = XYZ.T
    points.write(tmp_path / "a.laz")
    np.testing.assert_allclose(read_scan(tmp_path / "a.laz").xyz().T, XYZ, atol=0.01)


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("a.bin", ""),
        ("a.pcd", "FIELDS x y z\nPOINTS 300000000\nDATA binary\n"),
        ("a.ply", PLY.format("binary_little_endian", 300_000_000) + "end_header\n"),
        ("a.csv", LINES * 9999),
    ],
    ids=["bin", "pcd", "ply", "csv"],
)
def test_an_enormous_scan_is_refused_unread(tmp_path, name, start):
    (tmp_path / name).write_text(start)
    os.truncate(tmp_path / name, 3_600_000_000)
    tracemalloc.start()
    with pytest.raises(FrameError, match="16,777,21"):
        read_scan(tmp_path / name)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**8
