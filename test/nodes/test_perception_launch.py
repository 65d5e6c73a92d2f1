"""perception.launch.py under launch_testing, on the built-in scene."""

import unittest

import cv2
import launch_testing
import numpy as np
import pytest
from launch.launch_description_sources import PythonLaunchDescriptionSource
from sensor_msgs.msg import Image
from skimage.data import astronaut
from support import references
from support.ros import Robot, pixels, share
from vision_msgs.msg import Detection3DArray

import launch
from gpu_perception.io import scene

pytestmark = pytest.mark.distro


@pytest.mark.launch_test
def generate_test_description():
    robot = Robot()
    source = PythonLaunchDescriptionSource(str(share() / "launch/perception.launch.py"))
    arguments = {"bag": "scene", "namespace": robot.namespace}
    include = launch.actions.IncludeLaunchDescription(source, launch_arguments=arguments.items())
    return launch.LaunchDescription([include, launch_testing.actions.ReadyToTest()]), {"robot": robot}


class TestScene(unittest.TestCase):
    def test_cars_people_and_edges_are_found(self, robot):
        with robot:
            objects = robot.listen("lidar/detections", Detection3DArray, wait=False)
            edges = robot.listen("sobel_filter/image", Image, wait=False)
            robot.until(lambda: objects and edges)
        stamp = objects[0].header.stamp
        found = np.array(
            [(d.bbox.center.position.x, d.bbox.center.position.y) for d in objects[0].detections]
        )
        places = [one.results[0].pose.pose.position for one in objects[0].detections]
        centroids = np.array([(place.x, place.y) for place in places])
        scan = scene.cast(stamp.sec + stamp.nanosec / 1e9 - 1)
        for number, body in enumerate(scene.STREET):
            seen = scan.points[scan.instances == number, :2]
            if body.label in (scene.CAR, scene.PERSON) and len(seen) > 100:
                assert np.linalg.norm(centroids - seen.mean(axis=0), axis=1).min() < 0.5
                # Rays graze the far car's side too sparsely to be clustered, so its box may end 3 m early.
                reach = 1.6 if body.label == scene.CAR else 1
                middle = (seen.min(axis=0) + seen.max(axis=0)) / 2
                assert np.linalg.norm(found - middle, axis=1).min() < reach
        assert np.array_equal(
            pixels(edges[0]), references.sobel(cv2.cvtColor(astronaut(), cv2.COLOR_RGB2GRAY))
        )


@launch_testing.post_shutdown_test()
class TestShutdown(unittest.TestCase):
    def test_every_process_exits_0(self, proc_info):
        launch_testing.asserts.assertExitCodes(proc_info)
