import cv2
import pytest
from support import data
from support.command import names, run

from gpu_perception.cli.process import commands
from gpu_perception.core.settings import declared
from gpu_perception.lidar.clustering import ClusterSettings


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "velodyne", "labels", "photos", "other":
        (tmp_path / name).mkdir()
    data.small_street().tofile("velodyne/0.bin")
    data.small_street().tofile("other/0.bin")
    (tmp_path / "labels/0.label").write_text("true")
    (tmp_path / "drive.bag").touch()
    cv2.imwrite("photos/a.png", data.noise(8, 8))
    (tmp_path / "link").symlink_to("photos")
    (tmp_path / "other/a.png").symlink_to("../photos/a.png")
    return tmp_path


def test_each_setting_is_a_flag():
    assert {flag.name for flag in commands.COMMANDS["cluster"].params} > set(declared(ClusterSettings))
    assert "--min-points N" in run("cluster", "--help")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("sobel photos -o photos", "a.png lies with the inputs"),
        ("sobel photos/a.png -o link", "a.png lies with the inputs"),
        ("sobel other/a.png -o photos", "a.png lies with the inputs"),
        ("segment velodyne -o labels", "0.label lies with the inputs"),
        ("segment velodyne other -o out", "2 inputs would give outputs called 0.bin"),
        ("segment velodyne drive.bag -o out", "drive.bag must be the only input"),
        ("segment drive.bag -o out", "cannot read the bag drive.bag"),
        ("segment photos -o out", "found no scans"),
        ("segment missing -o out", "does not exist"),
        ("segment velodyne -o drive.bag/out", "Not a directory"),
        ("segment velodyne -o out --model photos", "has no model.onnx"),
        ("cluster velodyne -o out --tolerance 0,5", "'--tolerance': must be a finite number, not '0,5'"),
        ("cluster velodyne -o out --only boxes", "--only takes points, labels, detections"),
        ("cluster velodyne -o out --target-frame base", "needs a bag"),
        ("pose photos -o out", "model is required"),
    ],
)
def test_a_mistake_gets_a_message_and_harms_nothing(folder, words, message):
    def files():
        return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    before = files()
    assert message in run(*words.split(), code=2)
    assert files() == before


def test_a_second_run_replaces_the_firsts_results(folder):
    for gain in 1, 0:
        run("brightness", "photos", "-o", "photos/out", "--gain", gain)
    assert names(folder / "photos/out") == ["a.png"]
    assert not cv2.imread("photos/out/a.png").any()
