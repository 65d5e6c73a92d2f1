"""cloud_merger and obstacle_mapper, through DDS."""

import math
from pathlib import Path

import numpy as np
import pytest
import yaml
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from nav_msgs.msg import OccupancyGrid
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, LaserScan, PointCloud2
from sensor_msgs_py.point_cloud2 import read_points
from std_msgs.msg import Header, String
from std_srvs.srv import Trigger
from support import data, rigs, worlds
from support.ros import cloud_message, image_message, share, tf_message
from tf2_msgs.msg import TFMessage

from gpu_perception import CloudMerger, LidarSegmenter, ObstacleMapper
from gpu_perception import Image as Picture
from gpu_perception.pipelines import PIPELINES

WORLD = [*rigs.AISLE, *rigs.BODY, rigs.pallet(2), *worlds.person(-3, 0.6)]
READINGS = {
    "front": rigs.lidar(WORLD, data.pose(0.3, 0, 0.6), "16 beams"),
    "scan": rigs.laser(WORLD, data.pose(0.3, 0, 0.2)),
    "camera/depth": rigs.depth_camera(WORLD, data.pose(0.1, 0, 0.6, pitch=20)),
}


class Sensors:
    """Frames have the robot's namespace in their names, since all tests share /tf."""

    def __init__(self, robot):
        self._robot, self._count, self.base = robot, 0, f"{robot.namespace[1:]}/base"
        cloud, scan, depth = (reading.data for reading in READINGS.values())
        messages = (
            cloud_message(cloud),
            LaserScan(
                angle_min=-math.pi,
                angle_increment=scan.angle_increment,
                range_max=25.0,
                ranges=scan.ranges.tolist(),
            ),
            image_message(Picture.from_array(depth, "16UC1")),
        )
        self._messages = dict(zip(READINGS, messages, strict=True))
        self._publishers = {name: robot.publisher(name, type(one)) for name, one in self._messages.items()}
        self._info = robot.publisher("camera/camera_info", CameraInfo)
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        links = [
            tf_message(self.base, f"{self.base}/{name}", one.mount).transforms[0]
            for name, one in READINGS.items()
        ]
        robot.publisher("/tf_static", TFMessage, latched).publish(TFMessage(transforms=links))
        robot.spin(1)

    def send(self, without=None):
        """Returns the stamp."""
        self._count += 1
        stamp = Time(sec=100 + self._count // 10, nanosec=self._count % 10 * 10**8)
        self._info.publish(CameraInfo(height=240, width=424, k=list(rigs.CAMERA.k)))
        for name, message in self._messages.items():
            message.header = Header(stamp=stamp, frame_id=f"{self.base}/{name}")
            if name != without:
                self._publishers[name].publish(message)
        return stamp

    def cover_the_pallet(self):
        """The lidar and the camera get no returns from its direction any more."""
        cloud, _, depth = (reading.data for reading in READINGS.values())
        depth = depth.copy()
        depth[:, 140:290] = 0
        self._messages["front"] = cloud_message(cloud[np.abs(cloud[:, 1]) > 0.3 * cloud[:, 0]])
        self._messages["camera/depth"] = image_message(Picture.from_array(depth, "16UC1"))

    def answer(self, inbox, without=None, patience=20):
        stamp = self.send(without)
        return self._robot.until(
            lambda: next((one for one in inbox if one.header.stamp == stamp), None), patience
        )

    def settle(self, *inboxes):
        """Until discovery has ended on all sides."""
        while not all(inboxes):
            self.send()
            self._robot.spin(0.5)


def launch(robot, **arguments):
    box = ",".join(map(str, rigs.EGO_BOX))
    base = f"{robot.namespace[1:]}/base"
    return robot.launch(
        "lidar", points=",".join(READINGS), target_frame=base, ego_box=box, floor_height=0, **arguments
    )


@pytest.mark.parametrize("composed", [True, False])
def test_one_launch_line_gives_the_map_that_python_gives(robot, device, composed, tmp_path):
    # On a busy machine a sensor can be over 0.1 s late, and would rightly be left out.
    (patient := tmp_path / "patient.yaml").write_text("cloud_merger: {ros__parameters: {sync_timeout: 2.0}}")
    launch(robot, device=device, use_composition=composed, params_file=patient)
    kinds = {"scan": LaserScan, "grid": OccupancyGrid, "points": PointCloud2, "ground": PointCloud2}
    inboxes = [robot.listen(f"obstacle_mapper/{name}", kind) for name, kind in kinds.items()]
    as_nav2_reads = robot.listen("obstacle_mapper/scan", LaserScan, qos_profile_sensor_data)
    sensors = Sensors(robot)
    sensors.settle(*inboxes, as_nav2_reads)
    scan, grid, points, ground = (sensors.answer(inbox) for inbox in inboxes)

    merger = CloudMerger(device="cpu", ego_box=rigs.EGO_BOX, drop_speckles=True, drop_flying_pixels=True)
    cloud = merger(list(READINGS.values()))
    result = LidarSegmenter(device="cpu", floor_height=0)(cloud)
    expected = ObstacleMapper(device="cpu")(cloud, result.labels, heights=result.heights)
    assert np.isclose(scan.ranges, expected.scan.ranges, atol=1e-3, equal_nan=True).mean() > 0.99
    assert (scan.ranges[360], scan.angle_max) == pytest.approx((2, math.pi - math.pi / 360), abs=0.03)
    assert (np.reshape(grid.data, (grid.info.height, -1)) == expected.grid.cells).mean() > 0.999
    corner = grid.info.origin.position
    assert (corner.x, corner.y, corner.z) == pytest.approx(expected.grid.origin)
    assert (points.width, ground.width) == pytest.approx(
        (len(expected.points), len(expected.ground)), rel=0.01
    )
    assert read_points(points).dtype.names == ("x", "y", "z", "height")
    assert {one.header.frame_id for one in (scan, grid, points, ground)} == {sensors.base}


@pytest.mark.parametrize(("dead", "optional"), [("front", False), ("camera/depth", False), ("scan", True)])
def test_a_dead_sensor_is_named_and_pauses_the_map_but_not_the_cloud(robot, device, dead, optional):
    process = launch(robot, device=device, optional_inputs=dead if optional else "scan")
    clouds = robot.listen("cloud_merger/points", PointCloud2)
    scans = robot.listen("obstacle_mapper/scan", LaserScan)
    sensors = Sensors(robot)
    sensors.settle(clouds, scans)

    def merged(without=None):
        return set(read_points(sensors.answer(clouds, without))["sensor"].tolist())

    robot.until(lambda: merged() == {0, 1, 2})
    others = {0, 1, 2} - {list(READINGS).index(dead)}
    said = f"merging without {robot.namespace}/{dead}: its publisher is silent"
    for _ in range(12):
        assert merged(without=dead) <= others
        robot.spin(0.1)
    last_before, statuses = sensors.send(dead), robot.listen("/diagnostics", DiagnosticArray)

    def levels():
        merged(without=dead)
        return {one.level for report in statuses for one in report.status if said in one.message}

    assert robot.until(levels) == {DiagnosticStatus.WARN if optional else DiagnosticStatus.ERROR}
    if optional:
        sensors.answer(scans, without=dead)
    else:
        assert last_before not in [one.header.stamp for one in scans]
    robot.until(lambda: merged() == {0, 1, 2})
    assert sensors.answer(scans)
    assert process.output.count(said) == 1


def test_the_map_remembers_until_it_is_cleared_and_idle_arguments_are_named(robot, device):
    process = launch(robot, device=device, max_obstacle_height=1.2, resolution=0.1)
    scans, sensors = robot.listen("obstacle_mapper/scan", LaserScan), Sensors(robot)
    sensors.settle(scans)
    sensors.answer(scans)
    sensors.cover_the_pallet()
    assert sensors.answer(scans).ranges[360] == pytest.approx(2, abs=0.1)
    assert robot.call("obstacle_mapper/clear", Trigger).success
    assert not sensors.answer(scans).ranges[360] < 3
    assert "the launch argument resolution has no effect: set it in a params_file" in process.output
    assert "max_obstacle_height has no effect" not in process.output


@pytest.mark.distro
def test_an_argument_for_a_node_that_is_not_started_is_named(robot):
    process = robot.launch("lidar", device="cpu", min_drop=0.2)
    robot.until(lambda: "min_drop has no effect: it is for obstacle_mapper" in process.output)


@pytest.mark.distro
def test_a_topic_of_another_type_is_named_and_the_merger_survives_its_life_cycle(robot):
    process = robot.run("cloud_merger", device="cpu", inputs="[chatter,points]")
    robot.publisher("chatter", String, readers=0)
    inbox = robot.listen("cloud_merger/points", PointCloud2)
    for _ in range(2):
        publisher = robot.publisher("points", PointCloud2)
        assert robot.exchange(publisher, cloud_message(np.ones((5, 3))), inbox).width == 5
        assert "it carries std_msgs/msg/String; give a PointCloud2" in robot.status("cloud_merger")["message"]
        assert all(
            robot.change_state("cloud_merger", step)
            for step in ("deactivate", "cleanup", "configure", "activate")
        )
    assert process.stop() == 0


def test_a_scan_waits_for_the_odometry_at_its_end_and_is_deskewed(robot, device):
    base, odom = (f"{robot.namespace[1:]}/{name}" for name in ("base", "odom"))
    robot.run("cloud_merger", device=device, fixed_frame=odom, tf_timeout=5)
    inbox, tf = robot.listen("cloud_merger/points", PointCloud2), robot.publisher("/tf", TFMessage, 100)
    publisher, (points, times, truth) = (
        robot.publisher("points", PointCloud2),
        rigs.skewed_scan(data.pose(z=2)),
    )
    robot.spin(1.5)
    message = cloud_message(rigs.with_field(points, "t", (times * 1e9).astype("u4")), base)
    message.header.stamp.sec = 50
    publisher.publish(message)
    for step in range(7):
        robot.spin(0.05)
        pose = rigs.on_a_curve(step / 50)[0] @ data.pose(z=2)
        tf.publish(tf_message(odom, base, pose, Time(sec=50, nanosec=step * 20_000_000)))
    found = read_points(robot.until(lambda: inbox)[0])
    assert np.abs(np.column_stack([found["x"], found["y"], found["z"] + 2]) - truth).max() < 0.005


def test_the_mapper_says_that_it_needs_labels(robot):
    process = robot.run("obstacle_mapper", device="cpu")
    robot.listen("obstacle_mapper/scan", LaserScan)
    publisher = robot.publisher("points", PointCloud2)
    robot.until(
        lambda: publisher.publish(cloud_message(np.ones((5, 3)))) or "no field label" in process.output
    )
    assert process.stop() == 0


def sources_in(tree):
    if "topic" in tree:
        yield tree
    yield from (
        source for branch in tree.values() if isinstance(branch, dict) for source in sources_in(branch)
    )


@pytest.mark.parametrize("file", ["obstacle_layer", "collision_monitor"])
def test_the_files_for_nav2_read_the_mappers_topics_as_their_types(file):
    sources = list(sources_in(yaml.safe_load(Path(share() / f"config/nav2_{file}.yaml").read_text())))
    kinds = {"scan": "LaserScan", "pointcloud": "PointCloud2"}
    assert sources
    assert all(
        one["obstacle_max_range"] < one["raytrace_max_range"] <= 3 for one in sources if one.get("marking")
    )
    for source in sources:
        node, output = source["topic"].strip("/").split("/")
        assert PIPELINES[node].OUTPUTS[output].endswith(source.get("data_type") or kinds[source["type"]])
