"""The pose_detector node."""

from typing import ClassVar

from rcl_interfaces.msg import ParameterDescriptor
from sensor_msgs import msg
from vision_msgs.msg import Detection2DArray

from ..frames import Image
from ..outputs import Outputs
from ..outputs.camera import pose_outputs
from ..pose import PoseDetector
from ..wire import Header
from .inputs import Input, image_input
from .node import PerceptionNode
from .settings import CameraSettings


class PoseDetectorNode(PerceptionNode):
    NAME = "pose_detector"
    STAGES = (PoseDetector,)
    SETTINGS = (CameraSettings,)
    OUTPUTS: ClassVar = {"detections": Detection2DArray, "keypoints": msg.PointCloud2, "image": msg.Image}

    def set_up(self) -> None:
        if self.has_parameter("keypoint_names"):  # from an earlier model
            self.describe_parameter("keypoint_names").read_only = False
            self.undeclare_parameter("keypoint_names")
        descriptor = ParameterDescriptor(
            description="The columns of ~/keypoints.", read_only=True, dynamic_typing=True
        )
        names = list(self.stage(PoseDetector).keypoint_names)
        self.declare_parameter("keypoint_names", names, descriptor, ignore_override=True)

    def input(self) -> Input:
        return image_input(self, self.parameters.get(CameraSettings).transport)

    def process(self, header: Header, image: Image) -> Outputs:
        detector = self.stage(PoseDetector)
        return pose_outputs(header, image, detector, detector(image))


main = PoseDetectorNode.main
