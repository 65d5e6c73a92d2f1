"""The built-in recording: a drive through the ray-cast street, and scikit-image's astronaut photo (NASA)."""

from collections.abc import Iterator

import numpy as np

from ..core.log import logger
from ..frames import Cloud, Image
from ..frames.transform_tree import Link
from ..wire import Header
from ..wire.sensor import encode_camera_info, encode_cloud, encode_image
from ..wire.tf import encode_link
from ..wire.types import CAMERA_INFO, CLOUD, IMAGE, TRANSFORMS
from .recording import START, Message
from .scene import cast

_FRAMES, _SPEED = 30, 3.0  # the lidar drives along x, in metres a second
_CAMERA = np.array([[500, 0, 255.5], [0, 500, 255.5], [0, 0, 1]])
# The camera stands on the pavement and looks back along it, at someone who is there just as the photo shows.
_CAMERA_PLACE, _CAMERA_TURN = (0.65, -8.95, -0.7), (-0.5, -0.5, 0.5, 0.5)


def photo() -> Image | None:
    """None without scikit-image."""
    try:
        from skimage.data import astronaut
    except ImportError:
        return None
    return Image.from_array(astronaut(), "rgb8")


class SceneRecording:
    def __init__(self, fps: float) -> None:
        self._fps = fps
        self.topics = {"points": CLOUD}
        if not (picture := photo()):
            logger.warning("the scene has no photo without scikit-image")
        else:
            self._photo = picture
            # The photo hangs as a poster, 2 m away and turned aside, which gives it a depth image.
            millimetres = 2000 / (1 - 0.5 * (np.arange(512) - _CAMERA[0, 2]) / _CAMERA[0, 0])
            self._depth = Image.from_array(np.tile(millimetres.astype(np.uint16), (512, 1)), "16UC1")
            self.topics |= {
                "image": IMAGE,
                "depth": IMAGE,
                "camera_info": CAMERA_INFO,
                "/tf": TRANSFORMS,
            }

    def __iter__(self) -> Iterator[Message]:
        for number in range(_FRAMES):
            seconds, (x, y, z) = number / self._fps, _CAMERA_PLACE
            time, way = START + round(1e9 * seconds), _SPEED * seconds
            if "image" in self.topics:
                yield Message(
                    "/tf", time, encode_link(Link(time, "lidar", "camera", (x - way, y, z), _CAMERA_TURN))
                )
            cloud = Cloud.from_array(cast(seconds, way=way).points)
            yield Message("points", time, encode_cloud(Header.at(time, "lidar"), cloud, dense=True))
            if "image" in self.topics:
                header = Header.at(time, "camera")
                yield Message("camera_info", time, encode_camera_info(header, 512, 512, _CAMERA))
                yield Message("depth", time, encode_image(header, self._depth))
                yield Message("image", time, encode_image(header, self._photo))
