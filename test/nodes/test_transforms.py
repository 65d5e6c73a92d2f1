"""Our tree of transforms against tf2."""

import numpy as np
import pytest
from rclpy.serialization import serialize_message
from rclpy.time import Time
from scipy.spatial.transform import Rotation
from support.ros import tf_message
from tf2_py import BufferCore, TransformException

from gpu_perception.frames.transform_tree import MissingTransformError, TransformTree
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
