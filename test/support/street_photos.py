"""The nuScenes frame's six pictures, with its labelled pedestrians projected into them."""

import itertools
import json

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from gpu_perception import Camera, CameraView

from . import drives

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


def rig(assets):
    """The frame's scan, and by name each camera's picture, `Camera` and transform from the lidar."""
    folder = assets / "data/nuscenes_frame"
    cameras = json.loads((folder / "info.json").read_text())["data_list"][0]["images"]
    return np.fromfile(folder / "LIDAR_TOP.pcd.bin", np.float32).reshape(-1, 5)[:, :4].copy(), {
        name: (
            cv2.imread(str(folder / f"{name}.jpg")),
            Camera(one["cam2img"], 900, 1600),
            np.array(one["lidar2cam"]),
        )
        for name, one in cameras.items()
    }


def count_named(assets, device):
    """Within 40 m: the labelled vehicles and people of 5 points, and those of them that are named rightly.

    Then the objects that are called such, and those of them that touch a label.
    """
    tools, (points, cameras), detect = (
        drives.scorer(assets),
        rig(assets),
        drives.road_detector(assets, device),
    )
    views = [
        CameraView(drives.named_boxes(detect, one[0]), *one[1:], name=name) for name, one in cameras.items()
    ]
    named = drives.Chain("road", device, track=False, **drives.cameras_called(*cameras)).objects(
        points, views=views
    )
    found = [
        (tools["kind_of"](name), box) for name, box in zip(named.names, named.boxes.tolist(), strict=True)
    ]
    found = [(kind, box) for kind, box in found if kind and np.hypot(*box[:2]) < 40]

    info = json.loads((assets / "data/nuscenes_frame/info.json").read_text())
    kinds = {number: tools["kind_of"](name) for name, number in info["metainfo"]["categories"].items()}
    labels = [one for one in info["data_list"][0]["instances"] if kinds.get(one["bbox_label"])]
    counted = [one for one in labels if one["num_lidar_pts"] >= 5 and np.hypot(*one["bbox_3d"][:2]) < 40]

    def touch(box, label):
        return tools["inside"]([box], label["bbox_3d"], 0.5)[0] or tools["overlap"](box, label["bbox_3d"]) > 0

    right = [
        any(kind == kinds[one["bbox_label"]] and touch(box, one) for kind, box in found) for one in counted
    ]
    return (
        len(counted),
        sum(right),
        len(found),
        sum(any(touch(box, one) for one in labels) for _, box in found),
    )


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
