"""Our tree of transforms against tf2."""

import cProfile

import numpy as np
import pytest
from rclpy.serialization import serialize_message
from rclpy.time import Time
from scipy.spatial.transform import Rotation
from support import data
from support.ros import tf_message
from tf2_py import BufferCore, TransformException

from gpu_perception.frames.transform_tree import Link, MissingTransformError, TransformTree
from gpu_perception.wire.tf import decode_links

pytestmark = pytest.mark.distro

PARENTS = {"odom": "map", "base": "odom", "arm": "base", "lidar": "base", "camera": "arm", "dock": "map"}
STATIC = "lidar", "camera", "dock"


@pytest.mark.parametrize("seed", range(3))
def test_look_ups_succeed_and_fail_as_in_tf2(seed):
    rng, ours, theirs = np.random.default_rng(seed), TransformTree(live=True), BufferCore()
    for child, parent in PARENTS.items():
        stamps = [0] if child in STATIC else 10**9 + rng.integers(0, 9 * 10**8, 6)  # out of order
        for stamp in stamps:
            pose = np.eye(4)
            pose[:3, :3], pose[:3, 3] = (
                Rotation.from_quat(rng.normal(size=4)).as_matrix(),
                rng.normal(0, 50, 3),
            )
            message = tf_message(f"/{parent}", child, pose, Time(nanoseconds=int(stamp)).to_msg())
            ours.add(decode_links(serialize_message(message)), static=child in STATIC)
            (theirs.set_transform_static if child in STATIC else theirs.set_transform)(
                message.transforms[0], ""
            )

    found = 0
    for stamp in [0] * 30 + rng.integers(10**9, 19 * 10**8, 300).tolist():
        target, source = rng.choice(["map", "nowhere", *PARENTS], 2, replace=False).tolist()
        try:
            expected = theirs.lookup_transform_core(target, source, Time(nanoseconds=stamp)).transform
        except TransformException:
            with pytest.raises(MissingTransformError):
                ours.look_up(target, source, stamp)
            continue
        rotation, translation = ours.look_up(target, source, stamp)
        q, t, found = expected.rotation, expected.translation, found + 1
        np.testing.assert_allclose(rotation, Rotation.from_quat([q.x, q.y, q.z, q.w]).as_matrix(), atol=1e-5)
        np.testing.assert_allclose(translation, [t.x, t.y, t.z], atol=1e-3)
    assert 50 < found < 300


@pytest.mark.parametrize("seed", range(6))
def test_late_links_zero_stamps_and_changes_of_kind_act_as_in_tf2(seed):
    rng, ours, theirs, answered = np.random.default_rng(seed), TransformTree(live=True), BufferCore(), 0
    for step in range(600):
        now, (child, parent) = 100 * 10**9 + step * 5 * 10**7, [("base", "odom"), ("lidar", "base")][step % 2]
        late = rng.choice([0, 2 * 10**9, 15 * 10**9, now], p=[0.85, 0.05, 0.05, 0.05])
        stamp, is_static = max(int(now - late - step), 0), rng.random() < 0.02
        message = tf_message(parent, child, data.pose(*rng.normal(size=6)), Time(nanoseconds=stamp).to_msg())
        ours.follow(now)
        ours.add(decode_links(serialize_message(message)), static=is_static)
        (theirs.set_transform_static if is_static else theirs.set_transform)(message.transforms[0], "")

        asked = now - int(rng.exponential(10**9))
        try:
            expected = theirs.lookup_transform_core(
                "odom", "lidar", Time(nanoseconds=asked)
            ).transform.translation
        except TransformException:
            with pytest.raises(MissingTransformError):
                ours.look_up("odom", "lidar", asked)
            continue
        answered += 1
        found = ours.look_up("odom", "lidar", asked).translation
        np.testing.assert_allclose(found, [expected.x, expected.y, expected.z], atol=1e-3)
    assert answered > 200


def test_a_frame_without_tf_costs_no_more_in_a_long_bag_than_in_a_short_one():
    def calls(count):
        tree, profile = TransformTree(live=False), cProfile.Profile()
        tree.add(
            (Link(i * 10**7, "base", "wheel", (0, 0, 0), (0, 0, 0, 1)) for i in range(count)), static=False
        )
        with pytest.raises(MissingTransformError, match="no frame 'loose'"), profile:
            tree.look_up("wheel", "loose", 10**8)
        return sum(entry.callcount for entry in profile.getstats())

    assert calls(10_000) == calls(100)
