"""Says what the nodes found and how long they took, and saves the pictures."""

from collections import Counter
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from sensor_msgs_py.point_cloud2 import read_points

from ..frames.grid import FREE, OCCUPIED
from ..gpu.stage import LidarSettings
from .observer import Observer
from .skeleton_view import draw_skeletons
from .video import pixels

_IMAGES = {
    "lidar/range_image": "range_image.png",
    "object_detector/image": "objects.png",
    "pose_detector/image": "poses.png",
    "sobel_filter/image": "edges.png",
}


def report(observer: Observer, folder: Path) -> bool:
    """Returns whether any node gave a result."""
    pictures = {name: pixels(image) for topic, name in _IMAGES.items() if (image := observer.latest(topic))}
    found = {}
    merged, grid = map(observer.latest, ("cloud_merger/points", "obstacle_mapper/grid"))
    cloud, objects, tracks = (observer.latest(f"lidar/{name}") for name in ("points", "detections", "tracks"))
    if cloud and objects and tracks:
        points = read_points(cloud).ravel()
        ground = np.isin(points["label"], LidarSettings().ground_labels).sum()
        found["lidar_segmenter"] = f"{ground:,} of {len(points):,} points are ground"
        found["euclidean_clusterer"] = f"{_count(objects)}; {read_points(tracks)['moving'].sum()} move"
    if odometry := observer.latest("lidar_odometry/odometry"):
        place = odometry.pose.pose.position
        found["lidar_odometry"] = f"{np.hypot(place.x, place.y):.1f} m from the start"
    if observer.video.last_picture is not None:
        pictures["lidar.png"] = observer.video.last_picture
    if merged and grid:
        free, occupied = (grid.data.count(state) * grid.info.resolution**2 for state in (FREE, OCCUPIED))
        found["cloud_merger"] = f"{merged.width:,} points"
        found["obstacle_mapper"] = f"{free:.0f} m² free, {occupied:.1f} m² occupied"
    for node in "object_detector", "pose_detector":
        if seen := observer.latest(f"{node}/detections"):
            found[node] = _count(seen)
    skeletons = observer.latest("pose_detector/markers")
    if bones := [marker for marker in skeletons.markers if marker.ns == "bones"] if skeletons else []:
        pictures["skeletons.png"] = draw_skeletons(bones)
    if (edges := pictures.get("edges.png")) is not None:
        found["sobel_filter"] = (
            f"{(edges > 64).mean():.0%} of {edges.shape[1]} × {edges.shape[0]} pixels are edges"
        )

    print(f"\n{'node':<21}{'device':<8}{'frames':>6}{'median ms':>11}  found in the last frame")
    for node, values in sorted(observer.diagnostics.items()):
        frames = values["frames_processed"]
        device, latency = values.get("device", "-"), values.get("latency_p50_ms", "-")
        print(f"{node:<21}{device:<8}{frames:>6}{latency:>11}  {found.get(node, 'no input')}")
    print("Times run from starting on a frame to publishing the last of its outputs.\n")

    for name, picture in pictures.items():
        (folder / name).write_bytes(cv2.imencode(".png", picture)[1])
        print(f"Saved {folder / name}")
    if observer.video.last_picture is not None:
        print(f"Saved {observer.video.path}")
    return bool(found)


def _count(array: Any) -> str:
    names = Counter(detection.results[0].hypothesis.class_id for detection in array.detections)
    return ", ".join(f"{count} × {name}" for name, count in names.most_common()) or "nothing"
