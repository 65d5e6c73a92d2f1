"""The built-in recording: the ray-cast street, and scikit-image's astronaut photo (NASA)."""

from collections.abc import Iterator

from ..frames import Cloud, Image
from ..log import logger
from ..wire import Header
from ..wire.sensor import encode_cloud, encode_image
from .recording import CLOUD, IMAGE, START, Message
from .scene import cast

_FRAMES = 30


class SceneRecording:
    def __init__(self, fps: float) -> None:
        self._fps = fps
        self.topics = {"points": CLOUD}
        try:
            from skimage.data import astronaut
        except ImportError:
            logger.warning("the scene has no photo without scikit-image")
        else:
            self._photo = Image.from_array(astronaut(), "rgb8")
            self.topics["image"] = IMAGE

    def __iter__(self) -> Iterator[Message]:
        for number in range(_FRAMES):
            time = START + round(1e9 * number / self._fps)
            cloud = Cloud.from_array(cast(number / self._fps).points)
            yield Message("points", time, encode_cloud(Header.at(time, "lidar"), cloud, dense=True))
            if "image" in self.topics:
                yield Message("image", time, encode_image(Header.at(time, "camera"), self._photo))
