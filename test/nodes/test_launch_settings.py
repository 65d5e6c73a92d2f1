"""Parameter files and launch arguments."""

import pytest
from support.ros import share

from gpu_perception import SettingError
from gpu_perception.ros.launching.node_settings import LaunchSettings
from gpu_perception.ros.launching.transport import transport_environment

pytestmark = pytest.mark.distro

CLEAN = "euclidean_clusterer:\n  ros__parameters:\n    tolerance: 1.0\n    skip_ground: false\n"


def settings_of(node, tmp_path, content, **arguments):
    path = tmp_path / "paramètres 1.yaml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return LaunchSettings({"params_file": str(path), **arguments}).of(node)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("1.0", "1"),
        CLEAN.replace("1.0", "10e-1  # metres"),
        CLEAN.replace("1.0", "'1.0'").replace("false", "No"),
        "---\n/robot/" + CLEAN,
        "/**/" + CLEAN,
        CLEAN.replace("euclidean_clusterer", "/**"),
        CLEAN.replace("euclidean_clusterer", "lidar_pipeline"),
        "robot: {euclidean_clusterer: {ros__parameters: {tolerance: 1, skip_ground: off}}}",
        CLEAN
        + "/**: {ros__parameters: {tolerance: 2}}\n"
        + "/other/euclidean_clusterer: {ros__parameters: {tolerance: 3}}",
    ],
)
@pytest.mark.parametrize("node", ["euclidean_clusterer", "lidar_pipeline"])
def test_files_as_people_save_them(tmp_path, node, content):
    settings = settings_of(node, tmp_path, content, namespace="robot")
    assert (repr(settings["tolerance"]), settings["skip_ground"]) == ("1.0", False)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.replace("1.0", "1,5"), "tolerance must be a finite number, not '1,5'"),
        (CLEAN.replace("1.0", ""), "tolerance has no value"),
        (CLEAN.replace("tolerance", "Tolerance"), "did you mean tolerance"),
        (CLEAN.replace("ros__", "ros_"), "two underscores"),
        (CLEAN.replace("    ", "  "), "'tolerance' is out of place"),
        (CLEAN.replace("    ", "\t"), "not valid YAML"),
        (CLEAN + "    tolerance: 2", "duplicate key"),
        ("tolerance: 1", "out of place"),
        ("", "is empty"),
        (CLEAN.encode() + b"# \xe9", "not valid YAML"),
        (CLEAN + "    min_range: 1\nlidar_segmenter: {ros__parameters: {min_range: 2}}", "share min_range"),
    ],
)
def test_a_wrong_file_is_refused_with_its_cause(tmp_path, content, cause):
    with pytest.raises(SettingError, match=cause):
        settings_of("euclidean_clusterer", tmp_path, content)


def test_an_argument_overrides_the_file_only_when_given(tmp_path):
    content = "lidar_segmenter: {ros__parameters: {device: cpu, model: a, precision: fp32}}"
    settings = settings_of(
        "lidar_segmenter", tmp_path, content, lidar_model="b", pose_model="c", precision="fp16"
    )
    assert settings == {"device": "cpu", "model": "b", "precision": "fp16"}


def test_a_preset_lies_under_the_file(tmp_path):
    content = "/**: {ros__parameters: {tolerance: 1}}\nlidar_segmenter: {ros__parameters: {min_range: 2}}"
    settings = settings_of("euclidean_clusterer", tmp_path, content, preset="road")
    assert [settings[name] for name in ("tolerance", "min_range", "join_gap")] == [1, 2, 0.5]
    with pytest.raises(SettingError, match="preset must be one of auto, road, offroad, indoor, none"):
        LaunchSettings({"preset": "town"})


def test_a_users_transport_profile_is_left_alone(monkeypatch):
    assert set(transport_environment().values()) == {str(share() / "config/fastdds_localhost.xml")}
    monkeypatch.setenv("FASTRTPS_DEFAULT_PROFILES_FILE", "mine.xml")
    assert transport_environment() == {}


def test_a_wrong_file_stops_the_launch_without_a_traceback(robot, tmp_path):
    (tmp_path / "p.yaml").write_text(CLEAN.replace("tolerance", "tolerence"))
    process = robot.launch("lidar", params_file=tmp_path / "p.yaml")
    assert process.wait() == 1
    assert ("did you mean tolerance" in process.output, "Traceback" in process.output) == (True, False)


def test_a_node_run_on_its_own_reads_files_as_carefully(robot, tmp_path):
    path, wild = tmp_path / "p.yaml", CLEAN.replace("euclidean_clusterer", "/**")
    path.write_bytes(
        (wild.replace("1.0", "2") + "    min_pionts: 3\n    ground_labels: []\n")
        .replace("\n", "\r\n")
        .encode("utf-8-sig")
    )
    process = robot.run("euclidean_clusterer", "--params-file", path, device="cpu")
    assert robot.get("euclidean_clusterer", "tolerance").double_value == 2
    assert not robot.get("euclidean_clusterer", "ground_labels").integer_array_value
    assert "did you mean min_points" in process.output

    for content, cause in (wild + "    tolerance: 2", "duplicate key"), ("tolerance: 1", "ros__parameters"):
        path.write_text(content)
        process = robot.run("euclidean_clusterer", "--params-file", path)
        assert (process.wait(), cause in process.output, "Traceback" in process.output) == (1, True, False)


@pytest.mark.parametrize(
    ("distro", "variable", "profile", "variables"),
    [
        ("humble", "ROS_LOCALHOST_ONLY=1", "fastdds_localhost.xml", 2),
        ("humble", "ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST", "fastdds.xml", 2),
        ("jazzy", "ROS_LOCALHOST_ONLY=1", "fastdds_localhost.xml", 2),
        ("kilted", "ROS_LOCALHOST_ONLY=1", "fastdds.xml", 1),
        ("kilted", "ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST", "fastdds_localhost.xml", 1),
    ],
)
def test_the_profile_follows_the_variables_that_a_distribution_knows(
    monkeypatch, distro, variable, profile, variables
):
    for name in "ROS_LOCALHOST_ONLY", "ROS_AUTOMATIC_DISCOVERY_RANGE":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("ROS_DISTRO", distro)
    monkeypatch.setenv(*variable.split("="))
    environment = transport_environment()
    assert environment["FASTDDS_DEFAULT_PROFILES_FILE"] == str(share() / "config" / profile)
    assert len(environment) == variables
