"""The nuScenes frame's six pictures, with its labelled pedestrians projected into them."""

import itertools
import json

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

_CORNERS = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))


def cameras(assets):
    """For each, its picture and the boxes of the pedestrians in it, by their number."""
    folder = assets / "data/nuscenes_frame"
    info = json.loads((folder / "info.json").read_text())
    frame, kind = info["data_list"][0], info["metainfo"]["categories"]["pedestrian"]
    people = [one["bbox_3d"] for one in frame["instances"] if one["bbox_label"] == kind]
    for name, camera in frame["images"].items():
        picture = cv2.imread(str(folder / f"{name}.jpg"))
        to_pixels = np.array(camera["cam2img"]) @ np.array(camera["lidar2cam"])[:3]
        boxes = {i: _projected(box, to_pixels, picture.shape) for i, box in enumerate(people)}
        yield picture, {i: box for i, box in boxes.items() if box is not None}


def count_pedestrians(detector, assets):
    """How many are found in some picture, and how many boxes called person are on none.

    A label's box is wider than its person, so an overlap of 0.3 counts.
    """
    found, others = set(), 0
    for picture, labels in cameras(assets):
        detections = detector(picture)
        boxes = detections.boxes[[detector.class_name(one) == "person" for one in detections.classes]]
        overlaps = iou(np.reshape(list(labels.values()), (-1, 4)), boxes)
        hits = [i for i, j in zip(*linear_sum_assignment(-overlaps), strict=True) if overlaps[i, j] >= 0.3]
        found |= {list(labels)[i] for i in hits}
        others += len(boxes) - len(hits)
    return len(found), others


def iou(a, b):
    a, b = a[:, None], b[None]
    shared = (np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])).clip(0).prod(axis=2)
    return shared / (sum((one[..., 2:] - one[..., :2]).prod(axis=2) for one in (a, b)) - shared)


def _projected(box, to_pixels, shape):
    cos, sin = np.cos(box[6]), np.sin(box[6])
    corners = (_CORNERS * box[3:6]) @ [[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]] + box[:3]
    seen = np.c_[corners, np.ones(8)] @ to_pixels.T
    if seen[:, 2].min() < 0.5:
        return None
    pixels = (seen[:, :2] / seen[:, 2:]).clip(0, shape[1::-1])
    low, high = pixels.min(axis=0), pixels.max(axis=0)
    return np.r_[low, high] if (high > low).all() else None
