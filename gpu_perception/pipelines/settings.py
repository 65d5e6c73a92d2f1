"""The settings that pipelines have beside their stages'."""

from dataclasses import dataclass

from ..core.errors import SettingError
from ..core.settings import Settings, setting
from ..frames.viewpoints import MOST_VIEWPOINTS
from ..lidar.merging.laser_timing import TIMINGS
from .inputs import camera_info_of


@dataclass(frozen=True)
class TargetSettings(Settings):
    target_frame: str = setting("", "A frame with z up, for ground, crops and boxes; empty: the cloud's own.")


@dataclass(frozen=True)
class FixedFrameSettings(Settings):
    fixed_frame: str = setting("", "The frame of the robot's own odometry in tf, such as odom; empty: none.")


@dataclass(frozen=True)
class OdometryFrameSettings(Settings):
    odom_frame: str = setting("lidar_odom", "The name of the frame that the poses are in.")
    publish_tf: bool = setting(
        False, "Publish the transform from odom_frame to fixed_frame, or without one to target_frame."
    )


@dataclass(frozen=True)
class ScanMatchingSwitch(Settings):
    scan_matching: bool = setting(
        True, "To track or map, measure the robot's motion from the scans; false: take it from tf alone."
    )


@dataclass(frozen=True)
class OdometryTopicSettings(Settings):
    odometry_topic: str = setting(
        "", "An Odometry topic with the robot's pose at each scan, in place of tf; the launch files set it."
    )


@dataclass(frozen=True)
class CoverageTopicSettings(Settings):
    coverage_topic: str = setting(
        "", "The merger's ~/coverage, which tells of open rays and failing sensors; the launch files set it."
    )


@dataclass(frozen=True)
class SensorSettings(Settings):
    inputs: tuple[str, ...] = setting(
        ("points",),
        "The range sensors' topics. The first sets the rate and the stamps, for as long as it lives.",
    )
    optional_inputs: tuple[str, ...] = setting(
        (), "Those that the robot may do without. If another fails, that is an error, and the map pauses."
    )
    laser_timing: str = setting(
        "auto",
        "Whether a LaserScan is stamped at its sweep's start or end, and lists its rays in reverse.",
        choices=("auto", *TIMINGS),
    )
    sync_timeout: float = setting(0.1, "Seconds for which a late sensor is waited for.", between=(0, 10))

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 < len(set(self.inputs)) == len(self.inputs) <= MOST_VIEWPOINTS:
            raise SettingError(
                f"inputs must be 1 to {MOST_VIEWPOINTS} different topics, not {list(self.inputs)}"
            )

    def required(self) -> list[str]:
        inputs, optional = ({name.strip("/") for name in one} for one in (self.inputs, self.optional_inputs))
        if strangers := optional - inputs:
            raise SettingError(
                f"optional_inputs has {min(strangers)}, which is none of {', '.join(self.inputs)}"
            )
        return [name for name in self.inputs if name.strip("/") not in optional]


@dataclass(frozen=True)
class LabelSettings(Settings):
    label_model: str = setting(
        "", "The model folder whose data_cfg.yaml names the labels; empty: SemanticKITTI."
    )


@dataclass(frozen=True)
class ViewSettings(Settings):
    camera_detections: tuple[str, ...] = setting(
        (), "The Detection2DArray topics that name the objects, one for each camera; empty: none."
    )
    camera_infos: tuple[str, ...] = setting(
        (),
        "Their CameraInfo topics, in order; empty: camera_info beside each or its detector.",
    )
    camera_classes: tuple[str, ...] = setting(
        (), "The class names from 0 up, for detections whose class_id is a number.", with_spaces=True
    )
    camera_timeout: float = setting(
        0.0,
        "Seconds for which a scan waits for detections with its stamp; 0: it takes the nearest there are.",
        between=(0, 1),
        live=True,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(set(self.camera_detections)) < len(self.camera_detections):
            raise SettingError(f"camera_detections names a topic twice: {list(self.camera_detections)}")
        if self.camera_detections and len(self.camera_infos) > len(self.camera_detections):
            raise SettingError("camera_infos has more topics than camera_detections")

    @property
    def topics(self) -> dict[str, str]:
        """Each camera's camera info, by its detections."""
        infos = *self.camera_infos, *map(camera_info_of, self.camera_detections[len(self.camera_infos) :])
        return dict(zip(self.camera_detections, infos, strict=False))


@dataclass(frozen=True)
class MarkerSettings(Settings):
    max_markers: int = setting(
        500, "The most clusters that get markers, the largest first.", between=(0, 100_000), live=True
    )
    footprints: bool = setting(
        False, "Give each object's convex outline from above, beside its box.", live=True
    )


@dataclass(frozen=True)
class SceneSettings(Settings):
    fit_to_scene: bool = setting(
        False,
        "Measure tolerance, angular_tolerance, join_gap, max_height_above_ground and remember_size, "
        "unless they are given.",
    )
    drop_own_body: bool = setting(
        False, "With track, leave out what rides along with the robot, and suggest an ego_box.", live=True
    )


@dataclass(frozen=True)
class TrackSwitch(Settings):
    track: bool = setting(False, "Give detections ids that last from frame to frame.")


@dataclass(frozen=True)
class ObjectTrackSwitch(TrackSwitch):
    tracking_frame: str = setting(
        "", "The frame of the robot's own odometry in tf, such as odom; empty: none."
    )
    part_movers: bool = setting(
        False, "With track, keep a walker or cyclist apart from the rack or hedge that they brush.", live=True
    )


@dataclass(frozen=True)
class DepthSettings(Settings):
    depth_tolerance: float = setting(
        0.015,
        "Seconds by which the stamps of a picture and its depth may differ.",
        between=(0, 10),
        live=True,
    )
    rectified: bool = setting(
        True,
        "Pictures and their depth are rectified; if false, the lens's distortion is taken out.",
        live=True,
    )
    target_frame: str = setting("", "The frame of ~/people and ~/tracks, with z up; empty: the camera's own.")
    tracking_frame: str = setting("", "A fixed frame, such as odom, for velocities over ground; empty: none.")
