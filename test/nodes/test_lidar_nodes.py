"""lidar.launch.py, in one process and in two, and lidar_pipeline, with a small network."""

from types import SimpleNamespace

import numpy as np
import pytest
from sensor_msgs.msg import Image, PointCloud2
from sensor_msgs_py.point_cloud2 import read_points
from support import data, models, references, sensors, worlds
from support.references import assert_identical
from support.ros import Robot, cloud_message, pixels
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import Marker, MarkerArray

from gpu_perception import LidarSegmenter

TOPICS = {
    "points": PointCloud2,
    "obstacles": PointCloud2,
    "range_image": Image,
    "detections": Detection3DArray,
    "markers": MarkerArray,
}
PARAMETERS = """
lidar_segmenter:
  ros__parameters:
    use_knn: false
    min_range: 1
euclidean_clusterer:
  ros__parameters:
    tolerance: 1
    min_points: 3
    max_points: 700
    max_markers: 20
"""


class Chain:
    def __init__(self, robot, one_node=False, **arguments):
        self.robot, self.process = robot, robot.lidar(one_node, points="scan", **arguments)
        self.clusterer = "lidar_pipeline" if one_node else "euclidean_clusterer"
        self.segmenter = "lidar_pipeline" if one_node else "lidar_segmenter"

    def connect(self):
        self.inboxes = [self.robot.listen(f"lidar/{name}", kind) for name, kind in TOPICS.items()]
        self.publisher = self.robot.publisher("scan", PointCloud2)

    def __call__(self, cloud):
        message = cloud if isinstance(cloud, PointCloud2) else cloud_message(cloud, "lidar ü%s{}")
        answers = self.robot.exchange(self.publisher, message, *self.inboxes)
        for inbox in self.inboxes:
            inbox.clear()
        return SimpleNamespace(header=message.header, **dict(zip(TOPICS, answers, strict=True)))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return models.lidar_folder(tmp_path_factory.mktemp("model"))


@pytest.fixture(scope="module")
def chains(network_device, folder):
    (folder / "parameters.yaml").write_text(PARAMETERS)
    arguments = {"device": network_device, "lidar_model": folder, "params_file": folder / "parameters.yaml"}
    arguments["preset"] = "none"
    with Robot() as one, Robot() as two, Robot() as three:
        chains = {
            "composed": Chain(one, **arguments),
            "separate": Chain(two, use_composition=False, **arguments),
            "one_node": Chain(three, one_node=True, **arguments),
        }
        for chain in chains.values():
            chain.connect()
        yield chains


@pytest.fixture(params=["composed", "separate", "one_node"])
def chain(chains, request):
    return chains[request.param]


def without_headers(outputs):
    boxes = [(detection.results, detection.bbox, detection.id) for detection in outputs.detections.detections]
    markers = [(m.ns, m.id, m.pose, m.scale, m.color, m.text) for m in outputs.markers.markers]
    return outputs.points.data, outputs.obstacles.data, outputs.range_image.data, boxes, markers


@pytest.mark.parametrize("way", ["composed", "separate"])
def test_two_nodes_give_the_results_of_lidar_pipeline(chains, way):
    cloud = sensors.as_driver_writes(data.small_street(), sensors.LIDARS["velodyne"])
    assert without_headers(chains[way](cloud)) == without_headers(chains["one_node"](cloud))


def test_every_output(chain, folder):
    points = data.small_street().copy()
    points[0, :3] = 0.5  # within min_range
    outputs = chain(points)
    segmenter = LidarSegmenter(folder, use_knn=False, min_range=1, device="cpu")
    labelled = segmenter(points)
    obstacle = labelled.valid & (labelled.labels != 40)
    ids = references.cluster_ids(points, 1, 3, 700, taking_part=obstacle)
    assert all(getattr(outputs, name).header == outputs.header for name in list(TOPICS)[:4])

    cloud = read_points(outputs.points)
    assert cloud.dtype.names == ("x", "y", "z", "intensity", "label", "cluster", "rgb")
    for name, expected in zip(cloud.dtype.names, [*points.T, labelled.labels, ids], strict=False):
        assert_identical(cloud[name], expected)
    np.testing.assert_array_equal(read_points(outputs.obstacles)["z"], points[obstacle, 2])
    np.testing.assert_array_equal(pixels(outputs.range_image), segmenter.range_image(points, labelled))

    assert len(outputs.detections.detections) == ids.max() + 1 > 20
    names = {0: "object", 10: "voiture à 4 <roues>", 30: "person", 50: "building"}
    for number, detection in enumerate(outputs.detections.detections):
        members, votes = points[ids == number], np.bincount(labelled.labels[ids == number])
        assert (detection.results[0].hypothesis.class_id, detection.id) == (names[votes.argmax()], "")
        assert detection.results[0].hypothesis.score == pytest.approx(votes.max() / len(members))
        assert detection.results[0].pose.pose.position.x == pytest.approx(members[:, 0].mean(dtype=float))
        assert detection.bbox.size.z == pytest.approx(np.ptp(members[:, 2]))

    clear, *markers = outputs.markers.markers
    boxes = [marker for marker in markers if marker.ns == "boxes"]
    assert (clear.action, clear.ns, clear.header) == (Marker.DELETEALL, "", outputs.header)
    assert len({(marker.ns, marker.id) for marker in markers}) == len(markers)
    assert [box.pose for box in boxes] == [
        detection.bbox.center for detection in outputs.detections.detections[:20]
    ]
    colour = (
        round(255 * boxes[3].color.r) << 16
        | round(255 * boxes[3].color.g) << 8
        | round(255 * boxes[3].color.b)
    )
    assert set(cloud["rgb"][ids == 3]) == {colour}


@pytest.mark.parametrize("way", ["composed", "separate"])
def test_the_segmenters_own_cloud(chains, folder, way):
    chain, points = chains[way], data.small_street()
    inbox = chain.robot.listen("lidar_segmenter/points", PointCloud2)
    cloud = read_points(chain.robot.exchange(chain.publisher, cloud_message(points), inbox))
    assert cloud.dtype.names == ("x", "y", "z", "intensity", "label", "score", "rgb", "height")
    assert_identical(cloud["height"], LidarSegmenter(device="cpu")(points).heights)
    np.testing.assert_allclose(
        cloud["score"], LidarSegmenter(folder, use_knn=False, device="cpu")(points).scores, atol=1e-6
    )
    assert set(cloud["rgb"][cloud["label"] == 10]) == {0x6496F5}


def test_every_drivers_layout_gives_the_results_of_the_plain_cloud(chain):
    points = data.small_street()
    plain = {columns: chain(sensors.with_no_returns(points)[:, :columns]) for columns in (3, 4)}
    for name, lidar in sensors.LIDARS.items():
        cloud = sensors.as_driver_writes(points, lidar)
        outputs, expected = chain(cloud), plain[4 if lidar.full_scale else 3]
        assert (outputs.points.height, outputs.points.width) == (cloud.height, cloud.width), name
        assert len(outputs.points.data) == len(cloud) * outputs.points.point_step
        for field in "label", "cluster":
            assert np.array_equal(
                read_points(outputs.points)[field].ravel(), read_points(expected.points)[field]
            ), name
        assert without_headers(outputs)[2:] == without_headers(expected)[2:], name

        sent = cloud_message(cloud)
        rows = (
            np.asarray(sent.data)
            .reshape(cloud.height, -1)[:, : cloud.width * cloud.point_step]
            .reshape(len(cloud), -1)
        )
        kept = ~np.isin(read_points(expected.points)["label"], [40]) & np.isfinite(
            read_points(expected.points)["x"]
        )
        obstacles = np.asarray(outputs.obstacles.data).reshape(kept.sum(), -1)
        assert outputs.obstacles.fields[:-1] == sent.fields
        assert np.array_equal(obstacles[:, : cloud.point_size], rows[kept, : cloud.point_size]), name


@pytest.mark.parametrize("empty", [PointCloud2(), np.empty((0, 4), np.float32)], ids=["no fields", "fields"])
def test_an_empty_cloud_gives_empty_outputs_and_clears_the_markers(chain, empty):
    outputs = chain(empty)
    assert [len(cloud.data) + cloud.width for cloud in (outputs.points, outputs.obstacles)] == [0, 0]
    assert (outputs.detections.header, len(outputs.detections.detections)) == (outputs.header, 0)
    assert [marker.action for marker in outputs.markers.markers] == [Marker.DELETEALL]


def test_collinear_and_coincident_points_get_visible_markers(chain):
    outputs = chain(np.array([[x, 30, 0, 0] for x in (0, 0.5, 1, 9, 9, 9)], np.float32))
    assert [detection.bbox.size.x for detection in outputs.detections.detections] == [1, 0]
    assert min(min(m.scale.x, m.scale.y, m.scale.z) for m in outputs.markers.markers[1:]) > 0.01


def test_an_oversized_wall_is_dropped_and_counted(chain):
    before = int(chain.robot.status(chain.clusterer)["oversized_clusters"])
    wall = np.column_stack([np.linspace(-5, 5, 701), np.full(701, 30), np.zeros(701)])
    assert [len(chain(points).detections.detections) for points in (wall, wall[1:])] == [0, 1]
    assert chain.robot.status(chain.clusterer, lambda status: int(status["oversized_clusters"]) > before)


def test_a_bad_frame_gets_one_error_and_the_next_is_handled(chain):
    short = cloud_message(data.small_street())
    for width in range(10_000, 10_005):
        short.width = width
        chain.publisher.publish(short)
        chain.robot.spin(0.1)
    assert chain(data.small_street()).detections.detections
    status = chain.robot.status(chain.segmenter, lambda status: status["frames_refused"] != "0")
    assert (status["level"], "the cloud's data has" in status["message"]) == (1, True)
    assert chain.process.output.count("frame refused: the cloud's data has") == 1
    assert "Traceback" not in chain.process.output


def test_thresholds_change_while_running_and_bad_ones_are_refused(chain):
    points = np.array([[x, 30, 0, 0] for x in (0, 0, 0, 1.5, 1.5, 1.5)], np.float32)
    assert chain.robot.set(chain.clusterer, "tolerance", 2).successful
    for name, value, reason in [
        ("tolerance", -1.0, "out of range"),
        ("tolerance", float("nan"), "nan"),
        ("min_points", "many", "whole number"),
        ("min_points", 701, "is below min_points"),
        ("queue_size", 5, "only while the node is unconfigured"),
    ]:
        result = chain.robot.set(chain.clusterer, name, value)
        assert (result.successful, reason in result.reason) == (False, True), result.reason
    assert len(chain(points).detections.detections) == 1
    assert chain.robot.set(chain.clusterer, "tolerance", 1.0).successful
    assert len(chain(points).detections.detections) == 2


@pytest.mark.parametrize("nothing", [None, "unset"])
@pytest.mark.distro
def test_a_crop_can_be_unset_and_set_again_while_running(chain, nothing):
    points = np.array([[0, 30, 0, 0]] * 3, np.float32)
    for value, count in (1.0, 0), (nothing, 1), (2.0, 0), (nothing, 1):
        assert chain.robot.set(chain.clusterer, "min_height", value).successful
        assert len(chain(points).detections.detections) == count
    assert "cannot be unset" in chain.robot.set(chain.clusterer, "tolerance", None).reason


@pytest.mark.parametrize("one_node", [False, True])
def test_a_room_without_its_floor_and_ceiling(robot, device, tmp_path, one_node):
    (tmp_path / "room.yaml").write_text(
        "euclidean_clusterer: {ros__parameters: {max_height_above_ground: 2}}"
    )
    chain = Chain(
        robot, device=device, one_node=one_node, floor_height=-0.3, params_file=tmp_path / "room.yaml"
    )
    chain.connect()
    world = [*worlds.room(10, 8, 2.6), *worlds.person(2, 0), worlds.box("book", 0, 2.6, (0.4, 0.4, 0.08))]
    view = worlds.cast(world, "dome", data.pose(z=0.3))
    clustered = read_points(chain(view.points).points)["cluster"] >= 0
    assert set(view.names[clustered]) == {"wall", "person", "book"}
    assert view.heights[clustered].max() == pytest.approx(2, abs=0.03)

    chain(view.points + np.float32([200, 0, 0]))
    status = robot.status(chain.segmenter, lambda status: "map frame" in status["message"])
    assert status["level"] == 1
