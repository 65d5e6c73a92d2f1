"""Runs every kernel on a small input, and compares the results with the CPU's."""

import json
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx.parser

from ...camera.filters import BrightnessFilter, SobelFilter
from ...camera.pose import PoseDetector
from ...core.log import logger
from ...frames import Camera, Cloud
from ...frames.labels import SEMANTIC_KITTI
from ...gpu.arrays import Array, to_host
from ...inference import missing_cuda_runtime
from ...io.scene import car, cast
from ...lidar.clustering import EuclideanClusterer
from ...lidar.mapping import ObstacleMapper
from ...lidar.merging import CloudMerger, Reading
from ...lidar.objects import ObjectTracker
from ...lidar.objects.naming import CameraView, NamedBoxes, ObjectNamer
from ...lidar.odometry import LidarOdometry
from ...lidar.segmentation import LidarSegmenter
from ...pipelines.outputs import Outputs, obstacle_map
from ...pipelines.outputs.lidar import LabelledScan, segmentation_outputs
from ...pipelines.outputs.objects import Objects, ObjectTopics
from ...wire import Header

# Networks that hand their input on, so that every runtime gives the same digits.
_LIDAR_NETWORK = "(float[1,5,16,256] x) => (float[1,5,16,256] y) { y = Abs(x) }"
_POSE_NETWORK = """(float[1,3,64,64] x) => (float[1,3,8,8,21] a, float[1,3,4,4,21] b, float[1,3,2,2,21] c)
<int64[1] flat = {-1}, int64[4] cuts = {4032, 1008, 252, 6996},
 int64[5] as = {1,3,8,8,21}, int64[5] bs = {1,3,4,4,21}, int64[5] cs = {1,3,2,2,21}>
{ all = Reshape(x, flat)  p, q, r, rest = Split(all, cuts)
  a = Reshape(p, as)  b = Reshape(q, bs)  c = Reshape(r, cs) }"""
_SENSOR = {"fov_up": 3, "fov_down": -25, "img_prop": {"height": 16, "width": 256}}
_ARCHITECTURE = {
    "dataset": {"sensor": _SENSOR | {"img_means": [12, 0, 0, -1, 0.2], "img_stds": [12, 11, 7, 0.8, 0.1]}},
    "post": {"KNN": {"use": True, "params": {"knn": 5, "search": 5, "sigma": 1, "cutoff": 1}}},
}
_HEADER = Header(0, 0, b"lidar")
_CLASSES = {"labels": {}, "color_map": {}, "learning_map_inv": dict(enumerate((0, 40, 10, 30, 50)))}


def failures(device: str) -> Iterator[tuple[str, str | None]]:
    """For each group of kernels, what is wrong with it on that device."""
    trials: dict[str, Callable[[str, Path], list[Array]]] = {
        "Sobel and brightness": _filters,
        "ground, range image and packing": _ground,
        "merging and mapping": _mapping,
        "odometry": _odometry,
        "clustering": _clustering,
        "tracking, detections and markers": _tracking,
        "naming": _naming,
    }
    if device == "cpu" or not missing_cuda_runtime():
        trials |= {"projection, network and kNN": _rangenet, "letterbox, network and NMS": _pose}
    logger.disabled = True
    try:
        for name, trial in trials.items():
            with tempfile.TemporaryDirectory() as folder:
                yield name, _compare(trial, device, Path(folder))
    finally:
        logger.disabled = False


def _compare(trial: Callable[[str, Path], list[Array]], device: str, folder: Path) -> str | None:
    try:
        for ours, reference in zip(trial(device, folder), trial("cpu", folder), strict=True):
            if ours.shape != reference.shape or not np.allclose(to_host(ours), reference, rtol=0, atol=1e-3):
                return "the results differ from the CPU's"
    except Exception as error:  # finding out is the point
        return f"{type(error).__name__}: {' '.join(str(error).split())}"
    return None


def _arrays(result: Any) -> list[Array]:
    return [value for value in vars(result).values() if hasattr(value, "shape")]


def _bytes(outputs: Outputs) -> list[Array]:
    return [np.frombuffer(output.message(), np.uint8) for output in outputs.values()]


def _noise(*shape: int, dtype: Any = np.uint8) -> Array:
    return np.random.default_rng(0).integers(0, np.iinfo(dtype).max, shape, dtype)


def _scan(time: float = 0) -> Array:
    return cast(time, beams=16, columns=512).points


def _filters(device: str, _folder: Path) -> list[Array]:
    sobel = SobelFilter(device=device)
    brightness = BrightnessFilter(1.3, device=device)
    colour = _noise(50, 70, 3)
    edges = [sobel(_noise(50, 64)), sobel(colour), *sobel.gradients(colour)]
    return [*edges, brightness(colour), brightness(_noise(50, 70, dtype=np.uint16))]


def _ground(device: str, _folder: Path) -> list[Array]:
    cloud, segmenter = Cloud.from_array(_scan()), LidarSegmenter(device=device)
    cloud = cloud.to_device() if device == "cuda" else cloud
    return _bytes(segmentation_outputs(_HEADER, cloud, segmenter, segmenter(cloud)))


def _mapping(device: str, _folder: Path) -> list[Array]:
    depth = Reading(_noise(24, 32, dtype=np.uint16) // 8, camera=Camera([30, 0, 16, 0, 30, 12, 0, 0, 1]))
    cloud = CloudMerger(snow_range=5, drop_flying_pixels=True, device=device)([Reading(_scan()), depth])
    ground = LidarSegmenter(device="cpu")(cloud)
    found = ObstacleMapper(min_drop=0.1, device=device)(cloud, ground.labels, heights=ground.heights)
    return [cloud.data, *_bytes(obstacle_map.outputs(_HEADER, found))]


def _odometry(device: str, _folder: Path) -> list[Array]:
    odometry, points = LidarOdometry(device=device), _scan()[:, :3]
    return [odometry(points - np.float32(step), step).pose for step in (0, 0.1)]


def _clustering(device: str, _folder: Path) -> list[Array]:
    sheet = np.random.default_rng(0).uniform(0, [0.2, 0.2, 0], (3000, 3)) @ [[1, 0, 1], [0, 1, 0], [0, 0, 0]]
    crowds = np.vstack([sheet + 9, sheet + np.array([9, 9, 9.71])])  # too near for their boxes to settle it
    points = np.vstack([_scan()[:, :3], crowds]).astype(np.float32)
    plain = EuclideanClusterer(min_points=1, device=device)(points, labels=_noise(len(points)) % 3)
    return _arrays(plain) + _whole_objects(device)


def _whole_objects(device: str) -> list[Array]:
    cluster = EuclideanClusterer(
        min_height=-1.5, angular_tolerance=2.2, join_gap=0.5, extend_to_ground=True, device=device
    )
    points = _scan()
    movers = [[*point[:3], 1, 1, 2, 0] for point in points[points[:, 2] > -1][::200]]
    return _arrays(cluster(points, heights=points[:, 2] + 1.73, movers=movers))


def _tracking(device: str, _folder: Path) -> list[Array]:
    cluster, track = EuclideanClusterer(min_height=-1.4, device="cpu"), ObjectTracker(device=device)
    results: list[Array] = []
    for frame in range(8):
        cloud = Cloud.from_array(_scan(frame / 10))
        clusters = cluster(cloud)
        tracks = track(clusters, frame / 10)
        results += [tracks.ids, tracks.moving.astype(int), tracks.velocities]
    # At rest and unturned, since sines may differ in their last digit.
    tracks.boxes[:, 6] = tracks.velocities[:] = tracks.heading[:] = tracks.velocity_stddev[:] = 0
    objects = Objects(_HEADER, clusters, tracks, SEMANTIC_KITTI)
    return results + _bytes(ObjectTopics(device).outputs(_HEADER, LabelledScan(cloud, None), objects, 9))


def _naming(device: str, _folder: Path) -> list[Array]:
    clusters = EuclideanClusterer(min_height=-1.4, device="cpu")(cast(0, (car(12, 0),), 32, 512).points)
    looking_ahead = [[0, -1, 0, 0], [0, 0, -1, 0], [1, 0, 0, 0]]
    found = NamedBoxes([[275, 250, 365, 325]], [0.9], ["car"])
    namer = ObjectNamer(device=device)
    view = CameraView(found, Camera([500, 0, 320, 0, 500, 240, 0, 0, 1]), looking_ahead)
    return list(namer(namer.match(clusters, [view]))[1:])


def _save(graph: str, path: Path) -> str:
    onnx.save(onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17]> trial {graph}'), str(path))
    return str(path)


def _rangenet(device: str, folder: Path) -> list[Array]:
    _save(_LIDAR_NETWORK, folder / "model.onnx")
    (folder / "arch_cfg.yaml").write_text(json.dumps(_ARCHITECTURE))
    (folder / "data_cfg.yaml").write_text(json.dumps(_CLASSES))
    return _arrays(LidarSegmenter(folder, device=device, cache_dir=folder)(_scan(), probabilities=True))


def _pose(device: str, folder: Path) -> list[Array]:
    model = _save(_POSE_NETWORK, folder / "pose.onnx")
    detector = PoseDetector(model, max_detections=5, device=device, cache_dir=folder)
    return _arrays(detector(_noise(128, 128, 3)))
