"""Scores on the labelled data. Each result is a mapping from a figure's name to its value."""

import importlib.util
import tempfile
from pathlib import Path

import numpy as np
from measure import ASSETS, DETECTOR_MODEL
from support import street_photos
from support.data import GROUND_SETS
from support.drives import score_drive, score_named_drive, scorer
from topics import new_robot

from gpu_perception import LidarSegmenter, ObjectDetector

DRIVES = {
    "kitti_0000": "KITTI",
    "lyft_a005": "Lyft",
    "pandaset_001": "PandaSet 001",
    "pandaset_002": "PandaSet 002",
}
_SETTLING = 12  # scans


def ground(results):
    segment = LidarSegmenter()
    for name, labelled in GROUND_SETS.items():
        scans = labelled.scans(ASSETS)
        found = {"ground": [(one.ground, one.obstacles) for one in (segment(points) for points, _ in scans)]}
        if importlib.util.find_spec("pypatchworkpp"):
            found["Patchwork++"] = [(theirs, ~theirs) for theirs in _patchwork(scans, labelled.ground)]
        for method, masks in found.items():
            scores = [labelled.score(*own, labels) for own, (_, labels) in zip(masks, scans, strict=True)]
            f1, lost = np.mean(scores, axis=0).round(4).tolist()
            results[f"{method} on {name}"] = {"f1": f1, "lost": lost}


def _patchwork(scans, ground_labels):
    """It adapts along a sequence, and these are short, so it first goes there and back."""
    import pypatchworkpp

    points, labels = map(np.concatenate, zip(*scans, strict=True))
    parameters = pypatchworkpp.Parameters()
    parameters.sensor_height = -np.median(
        points[np.isin(labels, ground_labels) & (np.hypot(*points.T[:2]) < 10), 2]
    )
    segmenter = pypatchworkpp.patchworkpp(parameters)
    for scan, _ in ((scans + scans[::-1]) * _SETTLING)[-_SETTLING:]:
        segmenter.estimateGround(scan)
    for scan, _ in scans:
        segmenter.estimateGround(scan)
        yield np.isin(np.arange(len(scan)), segmenter.getGroundIndices())


def drives(results):
    for drive, title in DRIVES.items():
        results[f"default on {title}"] = score_drive(ASSETS, drive, "auto", "auto", tracking_frame="")
        results[f"road on {title}"] = score_drive(ASSETS, drive, "road", "auto")
    for drive, title in (DRIVES | {"kitti_frames": "KITTI frames"}).items():
        results[f"names on {title}"] = score_named_drive(ASSETS, drive, "auto")
    labels, right, called, true = street_photos.count_named(ASSETS, "auto")
    counts = {"named": labels, "names_true": called}
    results["names on nuScenes"] = {"named": right / labels, "names_true": true / called, "counts": counts}


def live(results):
    """Raw bags through the launch file, at their own rate. A frame that is lost counts as empty."""
    tools = scorer(ASSETS)
    for drive in "kitti_0000", "lyft_a005":
        folder = ASSETS / "data/drives" / drive
        with tempfile.TemporaryDirectory() as scratch:
            tools["write_bag"](folder, bag := Path(scratch, "bag"), odometry=False)
            found = _replay(bag)
        frames = [
            found.get(round(frame["stamp"] * 1e9), []) for frame in tools["read_drive"](folder)["frames"]
        ]
        results[f"live on {DRIVES[drive]}"] = tools["score"](folder, frames) | {"lost": frames.count([])}


def _replay(bag):
    """Each frame's detections as the scorer takes them, by its stamp."""
    from rclpy.serialization import deserialize_message
    from rclpy.time import Time
    from sensor_msgs.msg import PointCloud2
    from sensor_msgs_py.point_cloud2 import read_points
    from vision_msgs.msg import Detection3DArray

    with new_robot() as robot:
        detections = robot.listen("lidar/detections", Detection3DArray, wait=False, raw=True)
        tracks = robot.listen("lidar/tracks", PointCloud2, wait=False)
        launch = robot.launch("lidar", bag=bag, track=True)
        robot.until(lambda: "euclidean_clusterer]: input stopped" in launch.output)
    velocities = {
        Time.from_msg(one.header.stamp).nanoseconds: read_points(one, ["vx", "vy", "vz"]).tolist()
        for one in tracks
    }
    messages = (deserialize_message(one, Detection3DArray) for one in detections)
    found = {Time.from_msg(one.header.stamp).nanoseconds: one.detections for one in messages}
    return {stamp: list(map(_scored, found[stamp], velocities[stamp])) for stamp in found.keys() & velocities}


def _scored(one, velocity):
    centre, size, turn = one.bbox.center.position, one.bbox.size, one.bbox.center.orientation
    box = [centre.x, centre.y, centre.z, size.x, size.y, size.z, 2 * np.arctan2(turn.z, turn.w)]
    return {"id": one.id, "class": one.results[0].hypothesis.class_id, "box": box, "velocity": velocity}


def pedestrians(results):
    for tiles in range(4):
        found, others = street_photos.count_pedestrians(ObjectDetector(DETECTOR_MODEL, tiles=tiles), ASSETS)
        results[f"{tiles} tiles on nuScenes"] = {"pedestrians": found, "others": others}
