"""pose, sobel and brightness."""

from dataclasses import dataclass

from ...filters import BrightnessFilter, BrightnessSettings, SobelFilter, SobelSettings
from ...frames import Image
from ...outputs import camera
from ...outputs.depth import DepthHistory
from ...outputs.settings import DepthSettings, TrackSwitch
from ...pose import PoseDetector, PoseSettings
from ...settings import Settings, setting
from ...tracking import PoseTracker, TrackSettings
from ...wire import Header, types
from ...wire.sensor import encode_image
from ..sources import PICTURES, BagSource, Item
from .job import Job, Result

_DEPTH_DELAY = 3 * 10**8  # nanoseconds by which depth may have been recorded after its picture
_DEPTHS_KEPT = 60


@dataclass(frozen=True)
class _DepthTopics(Settings):
    depth: str = setting("", "The bag's topic of depth images that are registered to the pictures.")
    camera_info: str = setting("", "The pictures' CameraInfo topic; empty: the bag's only one.")


class _RecordedDepth(DepthHistory):
    """Reads the bag a second time, a little ahead of the pictures."""

    def __init__(self, source: BagSource, topics: _DepthTopics) -> None:
        super().__init__(_DEPTHS_KEPT)
        self._keep = {
            source.choose("--depth", topics.depth, [types.IMAGE]): self.keep_depth,
            source.choose("--camera-info", topics.camera_info, [types.CAMERA_INFO]): self.keep_camera_info,
        }
        self._messages, self._time = source.bag.read(self._keep), 0

    def catch_up(self, time: int) -> None:
        while self._time <= time + _DEPTH_DELAY and (message := next(self._messages, None)):
            self._time = message.time
            self._keep[message.topic](message.data)


class PoseJob(Job):
    """Find people and their keypoints in pictures.

    --model names a YOLO pose or face model, such as hf://Xenova/yolov8n-pose/onnx/model.onnx (AGPL-3.0).
    """

    NAME, NODE, NAMESPACE, READS = "pose", "pose_detector", "/pose_detector", PICTURES
    SETTINGS = PoseSettings, TrackSwitch, TrackSettings, _DepthTopics, DepthSettings
    TOPICS, FILES = camera.TOPICS, ("image", "keypoints", "detections")

    def set_up(self) -> None:
        topics, self._tolerance = self.settings(_DepthTopics), self.settings(DepthSettings).depth_tolerance
        self._depth = _RecordedDepth(self.bag("--depth"), topics) if topics.depth else None
        self._detector = self.stage(PoseDetector)
        self._tracker = self.stage(PoseTracker) if self.settings(TrackSwitch).track else None

    def process(self, item: Item, header: Header, image: Image) -> Result:
        poses = self.timed("pose", self._detector, image)
        tracks = self.timed("track", self._tracker, poses, header.seconds) if self._tracker else None
        found = camera.PoseOutputs(header, (image.height, image.width), self._detector, poses, tracks)
        if self._depth:
            self._depth.catch_up(item.time)
            self.timed("depth", self._depth.lift, found, self._tolerance)
        return Result(item, header, found.outputs(image), found)


class _FilterJob(Job):
    READS = PICTURES
    TOPICS, FILES = {"image": types.IMAGE}, ("image",)

    def _result(self, item: Item, header: Header, image: Image) -> Result:
        return Result(item, header, {"image": lambda: encode_image(header, image)})


class SobelJob(_FilterJob):
    """Find the edges in pictures."""

    NAME, NODE, NAMESPACE, SETTINGS = "sobel", "sobel_filter", "/sobel_filter", (SobelSettings,)

    def set_up(self) -> None:
        self._filter = self.stage(SobelFilter)

    def process(self, item: Item, header: Header, image: Image) -> Result:
        return self._result(item, header, Image.from_array(self.timed("sobel", self._filter, image)))


class BrightnessJob(_FilterJob):
    """Scale the brightness of pictures."""

    NAME, NODE, NAMESPACE, SETTINGS = (
        "brightness",
        "brightness_filter",
        "/brightness_filter",
        (BrightnessSettings,),
    )

    def set_up(self) -> None:
        self._filter = self.stage(BrightnessFilter)

    def process(self, item: Item, header: Header, image: Image) -> Result:
        return self._result(item, header, self.timed("brightness", self._filter, image))
