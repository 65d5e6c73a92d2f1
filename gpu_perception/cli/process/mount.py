"""A sensor's place on the robot where tf does not have it: as --mount says, or as its data shows."""

import contextlib
import itertools

import numpy as np

from ...core.errors import FrameError
from ...frames import Camera, Cloud, LaserScan, Transform
from ...frames.transform_tree import Link
from ...gpu.arrays import HostArray
from ...io.recording import StoredRecording, topics_of
from ...lidar.merging import CloudMerger, Reading
from ...lidar.mounting import Mounting, measure_mounting
from ...pipelines import Matcher
from ...pipelines.discovery import is_optical
from ...pipelines.inputs import CAMERA_INFO, RANGES
from ...wire import types

_OPTICAL = Transform(np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]]), np.zeros(3))  # to x forward and z up
_FRAMES_MEASURED = 3


def as_link(mount: tuple[float, ...], parent: str, child: str, is_depth: bool) -> Link:
    """The angles are those of the sensor's body."""
    from scipy.spatial.transform import Rotation

    body = Transform(Rotation.from_euler("xyz", mount[3:]).as_matrix(), np.zeros(3))
    turn = _OPTICAL.then(body) if is_optical(child, is_depth) else body
    return Link(0, parent.lstrip("/"), child, mount[:3], turn.quaternion)


def as_mount(found: Mounting) -> tuple[float, ...]:
    return 0, 0, round(found.height, 2), round(found.roll, 3) + 0, round(found.pitch, 3) + 0, 0


def measure(recording: StoredRecording, topic: str) -> Mounting | None:
    """The middle one by height of its first frames. None for a 2D laser, or if no ground shows."""
    found = []
    for message in itertools.islice(recording.read_quietly([topic]), _FRAMES_MEASURED):
        with contextlib.suppress(FrameError):
            header, data = RANGES.decoders[recording.topics[topic]](message.data)
            if isinstance(data, LaserScan):
                return None
            is_depth = not isinstance(data, Cloud)
            points = (
                _of_depth(data, _cameras(recording).camera_for(topic, header)) if is_depth else data.xyz().T
            )
            found.append(
                measure_mounting(
                    _OPTICAL.apply(points) if is_optical(header.frame_name, is_depth) else points
                )
            )
    measured = sorted(filter(None, found))
    return measured[len(measured) // 2] if measured else None


def _cameras(recording: StoredRecording) -> Matcher:
    matcher = Matcher(live=False, kept=1)
    for topic in topics_of(recording, types.CAMERA_INFO):
        for message in itertools.islice(recording.read_quietly([topic]), 1):
            matcher.add_camera(topic, CAMERA_INFO.decoders[types.CAMERA_INFO](message.data))
    return matcher


def _of_depth(depth: HostArray, camera: Camera | None) -> HostArray:
    if not camera:
        raise FrameError("a depth image needs its camera info")
    return CloudMerger(device="cpu")([Reading(depth, camera=camera)]).xyz().T
