"""From scans to the robot's motion."""

import numpy as np

from ..core.errors import SettingError
from ..frames import Transform, twist
from ..frames.odometry import UNKNOWN_VARIANCE, OdometryState
from ..frames.transform_tree import LONGEST_ODOMETRY_GAP, Link, MissingTransformError
from ..lidar.odometry import LidarOdometry, Odometry, OdometrySettings
from ..wire import Header, types
from ..wire.nav import encode_odometry
from ..wire.sensor import encode_cloud
from ..wire.tf import encode_link
from .inputs import POINTS
from .matcher import Match
from .outputs import Output, Outputs
from .pipeline import Command, Pipeline
from .settings import FixedFrameSettings, OdometryFrameSettings, ScanMatchingSwitch, TargetSettings

_TF = "/tf"


class OdometryPipeline(Pipeline):
    """Measure the robot's motion from its scans.

    The poses are written as text, in TUM's format. With --fixed-frame, the robot's own odometry helps.
    """

    NODE = "lidar_odometry"
    COMMAND = Command("odometry", files=("odometry", "points"), on_request=("points",))
    SETTINGS = OdometrySettings, TargetSettings, FixedFrameSettings
    NODE_SETTINGS = OdometryFrameSettings, ScanMatchingSwitch
    INPUT, OUTPUTS = POINTS, {"odometry": types.ODOMETRY, "points": types.CLOUD}

    always_runs = True

    def set_up(self) -> None:
        frames = self.parts.settings(OdometryFrameSettings)
        self._frame = frames.odom_frame.lstrip("/")
        self._fixed = self.parts.settings(FixedFrameSettings).fixed_frame.lstrip("/")
        self.tf_frames = (self.parts.settings(TargetSettings).target_frame,)
        self.reads_tf = bool(self._fixed)
        if self._frame in ("", self._fixed, self.tf_frames[0].lstrip("/")):
            raise SettingError(
                f"odom_frame must name a frame other than fixed_frame and target_frame, not {self._frame!r}"
            )
        if frames.publish_tf:
            self.outputs = self.OUTPUTS | {_TF: types.TRANSFORMS}
        self._odometry = self.parts.add("odometry", LidarOdometry)
        self._last_stamp: int | None = None
        self._lost = self.parts.details["scans_lost"] = 0

    @property
    def named_frames(self) -> tuple[str, ...]:
        return *self.tf_frames, self._fixed

    def process(self, match: Match) -> Outputs:
        scan, to_target = match.header, match.transforms[0]
        cloud = self.parts.resident(match.frame)
        prior = self._prior(match) if self._fixed else None
        found = self._odometry(cloud, scan.seconds, prior, transform=to_target)
        self._lost = self.parts.details["scans_lost"] = self._lost + found.lost

        header = scan.in_frame(self._frame)
        state = _state(found, scan.in_frame(self.tf_frames[0]).frame_name, to_target)
        outputs: Outputs = {
            "odometry": Output(header, lambda: state, encode_odometry, source=state),
            "points": Output(scan, lambda: found.cloud, encode_cloud),
        }
        if _TF in self.outputs and (prior or not self._fixed):
            # A frame has one parent, so ours goes above the robot's odometry, as a localiser's does.
            pose = prior.inverse().then(Transform.of(found.pose)) if prior else Transform.of(state.pose)
            link = _link(header, self._fixed or state.child_frame, pose)
            outputs[_TF] = Output(header, lambda: link, lambda _, link: encode_link(link))
        return outputs

    def _prior(self, match: Match) -> Transform | None:
        """tf is waited for only if it has reached the scan before, so that a gap in it delays nothing."""
        matcher, scan = match.matcher, match.header
        last_stamp, self._last_stamp = self._last_stamp, scan.nanoseconds

        def pose_at(stamp: int, timeout: float) -> Transform:
            return matcher.wait_for(
                lambda: matcher.tree.look_up(self._fixed, scan.frame_name, stamp, LONGEST_ODOMETRY_GAP),
                timeout,
            )

        try:
            try:
                prior = pose_at(scan.nanoseconds, 0)
            except MissingTransformError:
                if last_stamp is not None:
                    pose_at(last_stamp, 0)
                prior = pose_at(scan.nanoseconds, match.timeout)
        except MissingTransformError as error:
            self.parts.warnings.set("prior", f"going by the scans alone: {error}")
            return None
        self.parts.warnings.set("prior", None)
        return prior


def _state(found: Odometry, child_frame: str, to_target: Transform | None) -> OdometryState:
    pose, velocity, covariance = found.pose, found.twist, found.twist_covariance
    if to_target:
        matrix = to_target.matrix
        adjoint = twist.adjoint(matrix)
        pose, velocity = pose @ twist.inverse(matrix), adjoint @ velocity
        covariance = adjoint @ covariance @ adjoint.T
    if not found.continuous:
        covariance = UNKNOWN_VARIANCE * np.eye(6)
    return OdometryState(child_frame, pose, velocity, found.pose_covariance, covariance)


def _link(header: Header, child: str, pose: Transform) -> Link:
    return Link(
        header.nanoseconds, header.frame_name, child, tuple(pose.translation.tolist()), pose.quaternion
    )
