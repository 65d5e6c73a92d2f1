"""What pipelines read."""

import dataclasses
import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..frames import Cloud, Image
from ..frames.odometry import OdometryState
from ..wire import Bytes, Header, livox, nav, sensor, types

Stamped = tuple[Header, Any]
Decoder = Callable[[Bytes], Stamped]


@dataclass(frozen=True)
class Input:
    name: str
    """Of its topic."""
    decoders: dict[str, Decoder]
    """By message type, the usual one first."""
    takes: tuple[type, ...] = ()
    """What another pipeline may hand over in place of a message."""
    description: str = ""
    """For the flag that names a side input's topic in a bag."""


class CameraInputs(NamedTuple):
    """Of a camera that names the lidar's objects."""

    detections: Input
    info: Input


POINTS = Input("points", {types.CLOUD: sensor.decode_cloud}, (Cloud,))
IMAGE = Input(
    "image",
    {types.IMAGE: sensor.decode_image, types.COMPRESSED_IMAGE: sensor.decode_compressed_image},
    (Image,),
)
DEPTH = Input(
    "depth",
    {types.IMAGE: sensor.decode_depth, types.COMPRESSED_IMAGE: sensor.decode_compressed_depth},
    description="The bag's topic of depth images that are registered to the pictures.",
)
CAMERA_INFO = Input(
    "camera_info",
    {types.CAMERA_INFO: sensor.decode_camera_info},
    description="The pictures' CameraInfo topic; empty: the bag's only one.",
)
RANGES = Input(
    "inputs",
    POINTS.decoders
    | {types.LASER_SCAN: sensor.decode_laser_scan}
    | dict.fromkeys(types.LIVOX, livox.decode_livox)
    | DEPTH.decoders,
    (Cloud,),
    description="PointCloud2, LaserScan, Livox CustomMsg or depth image",
)
"""Any number of topics, of any of these types. A pipeline gets their frames as a `Gathering`."""


def odometry_input(topic: str) -> Input:
    return Input(topic, {types.ODOMETRY: nav.decode_odometry}, (OdometryState,))


def coverage_input(topic: str) -> Input:
    return dataclasses.replace(POINTS, name=topic)


def camera_info_of(topic: str) -> str:
    """Beside a picture's topic, where image_transport has it, or beside the detector that publishes one."""
    base = re.sub("/compressed(Depth)?$|(?<=_detector)/detections$", "", topic)
    return posixpath.join(posixpath.dirname(base), CAMERA_INFO.name)
