"""The pose stage."""

from typing import Any

from ...frames.labels import UNKNOWN
from ...gpu.stage import exclusive
from ..detection import Detector, DetectorSettings, Poses
from .skeletons import keypoint_names

PoseSettings = DetectorSettings


class PoseDetector(Detector):
    """Runs a model with keypoints: YOLO pose or face, YuNet, MoveNet MultiPose or RTMO."""

    _needs_keypoints = True

    def _set_up(self) -> None:
        super()._set_up()
        names, count = self._metadata.keypoint_names, self._layout.keypoints
        self.keypoint_names = names if len(names) == count else keypoint_names(count)

    @exclusive
    def __call__(self, image: Any, encoding: str | None = None, *, on_host: bool = False) -> Poses:
        """Detect in an `Image`, or in an array that is grey, BGR or BGRA unless `encoding` says otherwise.

        The results are where the image is, unless `on_host`.
        """
        return self._detect(image, encoding, on_host)

    def class_name(self, class_number: int) -> str:
        return self.class_names.get(class_number, UNKNOWN)
