"""--preset and --params-file."""

from pathlib import Path

import numpy as np
import pytest
from support import bags, data
from support.command import json_lines, run
from support.drives import Chain

from gpu_perception import Cloud
from gpu_perception.frames.labels import SEMANTIC_KITTI
from gpu_perception.io import scene
from gpu_perception.pipelines.parameters import PRESETS, read_parameters
from gpu_perception.wire import Header, types
from gpu_perception.wire.sensor import encode_cloud

CONFIG = Path(__file__).parents[2] / "config"


@pytest.mark.parametrize("preset", sorted(set(PRESETS.choices) - {"none"}))
def test_a_preset_is_its_file_in_config(preset):
    assert read_parameters(preset, None) == read_parameters(None, CONFIG / f"{preset}.yaml")


def test_a_preset_gives_whole_objects_with_their_motion(device, tmp_path):
    scans = [scene.cast(frame / 10, beams=32, columns=512).points for frame in range(8)]
    messages = (
        encode_cloud(Header.at(i * 10**8, "lidar"), Cloud.from_array(scan)) for i, scan in enumerate(scans)
    )
    path = bags.write(tmp_path, [("/points", types.CLOUD, 1 + i / 10, raw) for i, raw in enumerate(messages)])
    run("cluster", path, "-o", tmp_path, "--preset", "Road", "--track", "--device", device)

    chain = Chain("road", device, tracking_frame="")
    clusters, tracks = [chain(scan, frame / 10) for frame, scan in enumerate(scans)][-1]
    found = json_lines(tmp_path / "drive_cluster.jsonl")[-1]["detections"]
    assert 0 < tracks.moving.sum() < len(found)
    members = "id", "velocity", "moving", "age", "velocity_stddev", "heading", "box"
    for member, expected in zip(members, list(vars(tracks).values())[:-1], strict=True):
        np.testing.assert_allclose([one[member] for one in found], expected, atol=1e-3)
    assert [one["class"] for one in found] == list(map(SEMANTIC_KITTI.name, tracks.classes))
    np.testing.assert_allclose(found[0]["footprint"], clusters.footprints()[0], atol=1e-3)

    last = {topic: own[-1] for topic, own in bags.read(tmp_path / "drive_cluster").items()}
    assert [len(line.points) - 1 for line in last["/lidar/footprints"].markers[1:]] == [
        len(one["footprint"]) for one in found
    ]
    alphas = [marker.color.a for marker in last["/lidar/markers"].markers if marker.ns == "boxes"]
    np.testing.assert_array_equal(np.greater(alphas, 0.5), tracks.moving)


@pytest.fixture
def count_with(tmp_path):
    """Of the clusters among three pairs of blobs, whose gaps are 0.25, 0.45 and 0.8 m."""
    places = [[3, 3 * i + side * gap, 0] for i, gap in enumerate([0.25, 0.45, 0.8], -1) for side in (0, 1)]
    np.pad(data.blobs(places, spread=np.array([0.005, 0.005, 0.07])), [(0, 0), (0, 1)]).tofile(
        tmp_path / "scan.bin"
    )

    def count(*flags, file=None):
        if file:
            (tmp_path / "p.yaml").write_text(file)
            flags += "--params-file", tmp_path / "p.yaml"
        run("cluster", tmp_path / "scan.bin", "-o", tmp_path / "out", "--only", "detections", *flags)
        return len(json_lines(tmp_path / "out/scan_cluster.jsonl")[0]["detections"])

    return count


def test_flags_override_the_file_which_overrides_the_preset(count_with):
    file = (
        "/robot/euclidean_clusterer: {ros__parameters: {tolerance: 1, tracking_frame: odom, queue_size: 5}}"
    )
    flags = "--preset", "indoor", "--namespace", "robot"
    assert [count_with("--preset", "none"), count_with(*flags), count_with(*flags, file=file)] == [4, 6, 3]
    assert count_with(*flags, "--tolerance", "0.3", file=file) == 5


def test_the_launch_files_own_parameter_file_changes_nothing(count_with):
    assert count_with("--params-file", CONFIG / "lidar.yaml") == count_with()


@pytest.mark.parametrize(
    ("file", "code", "cause"),
    [
        ("euclidean_clusterer: {ros__parameters: {tolerence: 1}}", 2, "did you mean tolerance"),
        ("euclidean_clusterer: {ros__parameters: {tolerance: -1}}", 2, "tolerance must be from"),
        ("/robot/euclidean_clusterer: {ros__parameters: {tolerance: 1}}", 0, "in the namespace /"),
    ],
)
def test_a_file_that_does_not_apply_is_named(tmp_path, file, code, cause):
    data.small_street().tofile(tmp_path / "scan.bin")
    (tmp_path / "p.yaml").write_text(file)
    flags = "-o", tmp_path / "out", "--params-file", tmp_path / "p.yaml"
    assert cause in run("cluster", tmp_path / "scan.bin", *flags, code=code)
