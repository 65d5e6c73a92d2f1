"""The entry points. Each catches signals before it imports anything slow."""

import importlib
from functools import partial

from . import signals


def _run(node: str) -> None:
    signals.catch()
    importlib.import_module(f".{node}", __package__).main()


brightness_filter = partial(_run, "brightness_filter")
euclidean_clusterer = partial(_run, "euclidean_clusterer")
lidar_pipeline = partial(_run, "lidar_pipeline")
lidar_segmenter = partial(_run, "lidar_segmenter")
player = partial(_run, "player")
pose_detector = partial(_run, "pose_detector")
sobel_filter = partial(_run, "sobel_filter")
