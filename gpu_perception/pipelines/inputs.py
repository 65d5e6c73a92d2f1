"""What pipelines read."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..frames import Cloud, Image
from ..wire import Bytes, Header, sensor, types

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
    keeps_encoding: bool = False
    """Whether a picture must not be converted on its way in."""
    description: str = ""
    """For the flag that names a side input's topic in a bag."""


POINTS = Input("points", {types.CLOUD: sensor.decode_cloud}, (Cloud,))
IMAGE = Input(
    "image",
    {types.IMAGE: sensor.decode_image, types.COMPRESSED_IMAGE: sensor.decode_compressed_image},
    (Image,),
)
DEPTH = Input(
    "depth",
    {types.IMAGE: sensor.decode_depth},
    description="The bag's topic of depth images that are registered to the pictures.",
)
CAMERA_INFO = Input(
    "camera_info",
    {types.CAMERA_INFO: sensor.decode_camera_info},
    description="The pictures' CameraInfo topic; empty: the bag's only one.",
)
