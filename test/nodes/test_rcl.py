"""Taking messages into memory of our own."""

import ctypes
import time

import numpy as np
import pytest
from rclpy.serialization import serialize_message
from sensor_msgs.msg import Image, PointCloud2
from support import data
from support.ros import cloud_message, image_message
from vision_msgs.msg import Detection3DArray

from gpu_perception.ros import rcl, typed_take
from gpu_perception.wire.sensor import decode_image

pytestmark = pytest.mark.distro


def test_lack_of_memory_costs_one_message(robot, monkeypatch):
    subscription = robot.node.create_subscription(Image, "image", lambda _: None, 5, raw=True)
    publisher, receiver, pixels = robot.publisher("image", Image), rcl.Receiver(), data.noise(9, 9)

    def take():
        """Without the executor, which would take the message itself."""
        rcl.publish(publisher, serialize_message(image_message(pixels)))
        return next(
            filter(None, (time.sleep(0.01) or receiver.take(subscription, pin=False) for _ in range(999)))
        )

    with monkeypatch.context() as patch:
        patch.setattr(receiver, "_new_array", lambda _: np.empty(2**60, np.uint8))
        with pytest.raises(MemoryError):
            take()
    np.testing.assert_array_equal(decode_image(take())[1].to_array()[..., 0], pixels)


def test_a_buffer_that_grows_keeps_its_content():
    receiver = rcl.Receiver()
    allocator = receiver._allocator
    start = allocator.allocate(4, None)
    ctypes.memmove(start, b"abcd", 4)
    allocator.deallocate(allocator.allocate(9, None), None)
    moved = allocator.reallocate(start, 2**20, None)
    assert (ctypes.string_at(moved, 4), list(receiver._arrays)) == (b"abcd", [moved])


@pytest.mark.parametrize(
    ("version", "withholds"), [("8.4.3", False), ("9.4.7", True), ("9.4.10", True), ("9.5.0", False)]
)
def test_the_middlewares_that_need_a_typed_take(version, withholds):
    assert typed_take.withholds(f"<package><version>{version}</version></package>") == withholds


def test_a_typed_take_gives_the_same_results(robot, device):
    robot.run("euclidean_clusterer", device=device, environment={"GPU_PERCEPTION_TYPED_TAKE": "1"})
    inbox = robot.listen("euclidean_clusterer/detections", Detection3DArray)
    scans, places = robot.publisher("points", PointCloud2), [[5, 0, 0], [9, 2, 1]]
    found = robot.exchange(scans, cloud_message(data.blobs(places)), inbox).detections
    centres = [(at.x, at.y, at.z) for at in (one.bbox.center.position for one in found)]
    np.testing.assert_allclose(sorted(centres), places, atol=0.05)
