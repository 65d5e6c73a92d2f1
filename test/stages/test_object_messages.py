"""The GPU's detections and markers against the CPU's, which test_wire.py holds against rclpy."""

import dataclasses

import numpy as np
import pytest

from gpu_perception import Clusters, Tracks
from gpu_perception.frames.labels import LabelTable
from gpu_perception.io.message_types import type_store
from gpu_perception.pipelines.outputs.objects import TOPICS, Objects, ObjectTopics
from gpu_perception.wire import Header

pytestmark = pytest.mark.cuda

NAMES = [*("x" * length for length in range(9)), "unlabeled", "voiture à 4 <roues>", "車\0", "long " * 200]
TABLE = LabelTable({label: name for label, name in enumerate(NAMES) if label != 3}, {})


@pytest.fixture(scope="module")
def both():
    return ObjectTopics("cuda"), ObjectTopics("cpu")


def random_objects(count, frame_id, tracked):
    rng = np.random.default_rng(count)
    boxes, centroids, scores, velocities = (
        rng.normal(0, 0.4, (count, *shape)).astype(np.float32) for shape in ([7], [3], [], [3])
    )
    classes = rng.choice([*range(len(NAMES) + 2), 2**32 - 1], count).astype(np.uint32)
    ids = rng.choice([-1, 0, 9, 10, 99, 100, 12345, 10**9, 2**31 - 1], count).astype(np.int32)
    clusters = Clusters(None, classes, centroids, boxes, classes, scores, 0)
    return Objects(Header(-5, 9, frame_id), clusters, Tracks(ids, velocities) if tracked else None, TABLE)


def leaves(value):
    if dataclasses.is_dataclass(value):
        value = list(vars(value).values())
    return (
        [leaf for part in value for leaf in leaves(part)] if isinstance(value, list | np.ndarray) else [value]
    )


@pytest.mark.parametrize("tracked", [False, True])
@pytest.mark.parametrize(("count", "max_markers"), [(0, 5), (1, 5), (7, 0), (85, 99), (256, 256), (600, 300)])
@pytest.mark.parametrize("frame_id", [b"", b"odom", b"a/long/frame"])
def test_both_devices_pack_the_same_messages(both, count, max_markers, frame_id, tracked):
    objects = random_objects(count, frame_id, tracked)
    for topic in "detections", "markers":
        ours, reference = (
            bytes(topics.outputs(None, None, objects, max_markers)[topic].message()) for topics in both
        )
        assert len(ours) == len(reference)
        ours, reference = (
            leaves(type_store().deserialize_cdr(raw, TOPICS[topic])) for raw in (ours, reference)
        )
        # Sines may differ in their last digit.
        assert [(a, b) for a, b in zip(ours, reference, strict=True) if a != b and abs(a - b) > 1e-14] == []
