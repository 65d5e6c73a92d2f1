"""The pose_detector node."""

from collections import deque

from rcl_interfaces.msg import ParameterDescriptor

from ..frames import Image
from ..outputs import Outputs, camera
from ..outputs.camera import PoseOutputs
from ..outputs.settings import DepthSettings, TrackSwitch
from ..parameters.settings import CameraSettings, NodeSettings
from ..pose import PoseDetector
from ..tracking import PoseTracker
from ..wire import Header
from .depth import Depth
from .inputs import Input, image_input
from .node import PerceptionNode
from .subscription import Subscription


class PoseDetectorNode(PerceptionNode):
    NAME = "pose_detector"
    STAGES = (PoseDetector, PoseTracker)
    OUTPUTS = camera.TOPICS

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

    def side_inputs(self) -> list[Subscription]:
        self._awaiting_depth: deque[PoseOutputs] = deque(maxlen=5)
        self._depth = Depth(self, self.parameters.get(NodeSettings), self.guarded, self._on_depth)
        return self._depth.subscriptions

    def always_runs(self) -> bool:
        return self.parameters.get(TrackSwitch).track

    def problems(self) -> list[str]:
        return [self._depth.problem] if self._depth.problem else []

    def process(self, header: Header, image: Image) -> Outputs:
        detector = self.stage(PoseDetector)
        poses = detector(image)
        tracks = self.stage(PoseTracker)(poses, header.seconds) if self.always_runs() else None
        result = PoseOutputs(header, (image.height, image.width), detector, poses, tracks)
        outputs = result.outputs(image)
        if self.is_wanted("keypoints") or self.is_wanted("markers"):
            for subscription in self._depth.subscriptions:
                subscription.deliver_waiting()
            self.guarded(lambda: self._lift(result))
            if result.joints is None:
                # Depth that is merely late would make the skeletons flicker if they were cleared now.
                if self._depth.is_flowing and not self._awaiting_depth:
                    del outputs["markers"]
                self._awaiting_depth.append(result)
            else:
                self._awaiting_depth.clear()
        return outputs

    def _lift(self, result: PoseOutputs) -> None:
        self._depth.lift(result, self.parameters.get(DepthSettings).depth_tolerance)

    def _on_depth(self) -> None:
        """A picture whose depth comes late gets its keypoints a second time, now in 3D."""
        for place, result in enumerate(self._awaiting_depth):
            self._lift(result)
            if result.joints is not None:
                for _ in range(place + 1):
                    self._awaiting_depth.popleft()
                self.publish(result.of_joints())
                return


main = PoseDetectorNode.main
