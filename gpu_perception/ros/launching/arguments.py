"""The launch arguments."""

from ...core.settings import Setting

# The others are empty by default, which leaves the choice to the parameter file and then to the node.
DEFAULTS = {"preset": "auto"}
COMMON = {
    "device": "auto, cuda or cpu.",
    "precision": "fp16 or fp32.",
    "track": "true gives objects and people ids that last.",
    "target_frame": "A frame with z up, for ground, crops, boxes and people.",
    "tracking_frame": "The frame of the robot's own odometry, such as odom, if it has one.",
    "autostart": "false leaves configuring and activating to a lifecycle manager.",
    "params_file": "A parameter file; see config/ for examples.",
    "namespace": "Of all nodes and their relative topics.",
    "bag": "Replay this bag, KITTI folder or folder of pictures; scene is the built-in one.",
    "rviz": "true starts RViz.",
    "use_sim_time": "true takes the time from /clock.",
    "use_composition": "true runs all nodes in one process, false each in its own; by default, the faster.",
}
LIDAR = {
    "preset": "auto follows the scene; or road, offroad, indoor; none gives plain clusters.",
    "points": "The range sensor's topic, or several with commas; by default points, or the bag's only one.",
    "map": "true starts obstacle_mapper, for Nav2; by default, several points topics do.",
    "merge": "true starts cloud_merger; by default, several points topics, map or fixed_frame do.",
    "fixed_frame": "As tracking_frame, for the lidar nodes; it also starts cloud_merger, which deskews.",
    "scan_matching": "false takes the robot's motion from tf alone, and starts no lidar_odometry.",
    "ego_box": "The robot's own body in target_frame: min x, y, z, then max x, y, z.",
    "max_obstacle_height": "The robot's height, in metres: the map leaves out what is higher.",
    "min_drop": "Where the floor falls by more than this, in metres, the map has an obstacle.",
    "optional_inputs": "The points topics that the robot may do without; if another fails, the map pauses.",
    "lidar_model": "A RangeNet++ model folder; without one the ground is found by geometry.",
    "floor_height": "The z of the floor under the robot, in target_frame or else the cloud's frame.",
    "camera_detections": "Detection2DArray topics that name the objects; detector_model adds its own.",
    "camera_infos": "Their CameraInfo topics; by default camera_info beside each.",
}
CAMERA = {
    "image": "The image topic, or several with commas; by default image, or the bag's only one.",
    "detector_model": "An ONNX file, an engine or hf://owner/repo/file; without one, no objects.",
    "pose_model": "An ONNX file, an engine or hf://owner/repo/file; without one, no poses.",
    "transport": "raw or compressed.",
    "depth": "The topic of depth images registered to the pictures, one for each camera; by default depth.",
    "camera_info": "The pictures' CameraInfo topic, one for each camera; by default camera_info.",
}


def flag(given: dict[str, str], name: str, default: bool = False) -> bool:
    return Setting(name, bool).check(given.get(name, default))
