"""Scores on the labelled data. Each result is a mapping from a figure's name to its value."""

import importlib.util

import numpy as np
from measure import ASSETS, DETECTOR_MODEL
from support import street_photos
from support.data import GROUND_SETS
from support.drives import score_drive, score_named_drive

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


def pedestrians(results):
    for tiles in range(4):
        found, others = street_photos.count_pedestrians(ObjectDetector(DETECTOR_MODEL, tiles=tiles), ASSETS)
        results[f"{tiles} tiles on nuScenes"] = {"pedestrians": found, "others": others}
