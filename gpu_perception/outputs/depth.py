"""Finds the depth image and the calibration that go with a picture's poses."""

from collections import deque

import numpy as np

from ..gpu.arrays import HostArray
from ..pose import lift_keypoints
from ..wire import Bytes, Header
from ..wire.sensor import decode_camera_info, decode_depth
from .camera import PoseOutputs


class DepthHistory:
    def __init__(self, length: int) -> None:
        self.images: deque[tuple[Header, HostArray]] = deque(maxlen=length)
        self.camera_info: Bytes | None = None

    def keep_depth(self, message: Bytes) -> None:
        self.images.append(decode_depth(message))

    def keep_camera_info(self, message: Bytes) -> None:
        self.camera_info = message

    def lift(self, found: PoseOutputs, tolerance: float) -> None:
        """Set the joints, if there is depth with the picture's stamp."""
        gaps = [abs(header.seconds - found.header.seconds) for header, _ in reversed(self.images)]
        if not self.camera_info or min(gaps, default=np.inf) > tolerance:
            return
        calibrated_size, matrix = decode_camera_info(self.camera_info)
        # The calibration may be of another resolution than the picture, such as the depth image's.
        y, x = (side / (other or side) for side, other in zip(found.image_size, calibrated_size, strict=True))
        matrix = np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]]) @ matrix
        _, depth = self.images[-1 - int(np.argmin(gaps))]
        found.joints = lift_keypoints(found.poses, depth, matrix, found.image_size)
