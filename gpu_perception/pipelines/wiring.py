"""Which nodes there are, when each runs, and who reads whom.

range sensors → cloud_merger → lidar_odometry → lidar_segmenter ┬→ euclidean_clusterer ← object_detector
                                                                └→ obstacle_mapper
camera → object_detector, pose_detector, sobel_filter

A launch file starts a node for each step that runs. A command runs its step, and those that lead to it.
"""

from typing import Any

from ..core.settings import Values
from ..lidar.mapping import MapSettings
from ..lidar.merging import MergeSettings
from ..wire import types
from .camera import DetectPipeline, PosePipeline
from .chain import Chain, outputs_of, settings_of
from .filters import BrightnessPipeline, SobelPipeline
from .inputs import POINTS
from .lidar import ClusterPipeline, SegmentPipeline
from .mapping import MapPipeline
from .merging import MergePipeline
from .odometry import OdometryPipeline
from .parts import Parts
from .pipeline import Pipeline
from .settings import FixedFrameSettings, ScanMatchingSwitch, TrackSwitch
from .steps import Request, Step, running


def _has_a_model(_request: Request, values: Values) -> bool:
    return bool(values.raw.get("model"))


def _has_several_sensors(request: Request, _values: Values) -> bool:
    return len(request.sensors) > 1


def _needs_merging(request: Request, values: Values) -> bool:
    """A mapper always gets a merger, which watches the sensors."""
    is_one_cloud = list(request.sensors) == [types.CLOUD]
    is_cleaned = values.get(FixedFrameSettings).fixed_frame or values.get(MergeSettings).snow_range
    return bool(not is_one_cloud or is_cleaned or request.switches.get("map"))


def _tracks_or_maps(request: Request, values: Values) -> bool:
    maps = request.switches.get("map", request.live and len(request.sensors) > 1)
    tracks = request.values_of(CLUSTERER).get(TrackSwitch).track
    return (maps or tracks) and values.get(ScanMatchingSwitch).scan_matching


def _for_mapping(values: Values) -> dict[str, Any]:
    """Where the robot's shape is known, whatever is measured outside it counts, however near."""
    near = {"min_range": 0.02} if values.get(MapSettings).ego_box else {}
    return {"drop_speckles": True, "remember_floor": True} | near


_FIXED_FRAME = "fixed_frame", "tracking_frame"  # either names the robot's odometry for the whole wing

SOBEL = Step(SobelPipeline)
BRIGHTNESS = Step(BrightnessPipeline)
DETECTOR = Step(DetectPipeline, runs=_has_a_model, model_argument="detector_model")
POSE = Step(PosePipeline, runs=_has_a_model, model_argument="pose_model")

MERGER = Step(MergePipeline, runs=_needs_merging, switch="merge", inherits={"fixed_frame": _FIXED_FRAME})
ODOMETRY = Step(
    OdometryPipeline,
    reads=MERGER,
    runs=_tracks_or_maps,
    inherits={"fixed_frame": _FIXED_FRAME, "ego_box": ("ego_box",)},
)
SEGMENTER = Step(
    SegmentPipeline,
    reads=ODOMETRY,
    switch="segment",
    model_argument="lidar_model",
    lidar_topics=("obstacles", "range_image"),
)
CLUSTERER = Step(
    ClusterPipeline,
    reads=SEGMENTER,
    named_by=DETECTOR,
    lidar_topics=tuple(ClusterPipeline.OUTPUTS),
    links={"odometry": ODOMETRY},
    inherits={"label_model": ("model",), "tracking_frame": _FIXED_FRAME},
)
MAPPER = Step(
    MapPipeline,
    reads=SEGMENTER,
    runs=_has_several_sensors,
    switch="map",
    links={"odometry": ODOMETRY, "coverage": MERGER},
    inherits={"fixed_frame": _FIXED_FRAME},
    asks=_for_mapping,
)

LIDAR = MERGER, ODOMETRY, SEGMENTER, CLUSTERER, MAPPER
"""What lidar.launch.py starts."""

CAMERA = SOBEL, DETECTOR, POSE
"""What camera.launch.py starts, once for each camera."""

STEPS = *LIDAR, *CAMERA, BRIGHTNESS

WIRED = "label_model", "odometry_topic", "coverage_topic"
"""The settings that only link one step to another, so that a chain has no use for them."""


class LidarPipeline(Chain):
    """The odometry, the segmenter and the clusterer as one node."""

    NODE = "lidar_pipeline"
    STEPS = ODOMETRY, SEGMENTER, CLUSTERER
    INPUT, OUTPUTS = POINTS, outputs_of(STEPS)
    SETTINGS = settings_of(STEPS)
    NODE_SETTINGS = (ScanMatchingSwitch,)
    INHERITED = WIRED

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts, running(self.STEPS, Request(lambda _: parts.values)))


PIPELINES: dict[str, type[Pipeline]] = {step.name: step.pipeline for step in STEPS}
"""By node. Executables, parameters and the manual's tables come from this."""
PIPELINES[LidarPipeline.NODE] = LidarPipeline
