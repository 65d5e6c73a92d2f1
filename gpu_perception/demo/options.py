"""Runs the nodes on a recording through perception.launch.py, and saves a video of what they found."""

# scripts/demo runs this file before it installs anything, so it needs only the standard library.
from __future__ import annotations

import argparse
from pathlib import Path
from typing import NamedTuple

RATE_ON_CPU = 0.25


class Default(NamedTuple):
    address: str
    """On the hub, under Apache-2.0."""
    files: tuple[str, ...]
    """In the assets' models/, the first that is there."""


DEFAULTS = {
    "detector_model": Default(
        "hf://opencv/object_detection_yolox/object_detection_yolox_2022nov.onnx", ("yolox_nano.onnx",)
    ),
    "pose_model": Default(
        "hf://Xenova/movenet-multipose-lightning/onnx/model.onnx",
        ("yolo11n-pose.onnx", "movenet-multipose.onnx"),
    ),
}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/demo", description=__doc__)
    parser.add_argument(
        "--bag", "--folder", default="scene", help="a bag, a KITTI folder or a folder of pictures"
    )
    parser.add_argument("--points", help="the bag's range sensor topics, with commas, if it has several")
    parser.add_argument("--image", help="the bag's image topic, if it has several")
    for name, default in DEFAULTS.items():
        text = f"an ONNX file; default: {default.address} (Apache-2.0); '': none"
        parser.add_argument(f"--{name.replace('_', '-')}", help=text)
    parser.add_argument("--preset", help="auto, which is the default, road, offroad, indoor or none")
    parser.add_argument(
        "--lidar-model", help="a RangeNet++ model folder; default: find the ground by geometry"
    )
    parser.add_argument("--depth", help="the bag's topic of registered depth images")
    parser.add_argument("--camera-info", help="the bag's CameraInfo topic")
    parser.add_argument("--target-frame", help="a frame of the bag with z up, if the lidar is tilted")
    parser.add_argument("--tracking-frame", help="a fixed frame of the bag, for velocities over ground")
    parser.add_argument("--device", choices=("auto", "cuda", "cpu"))
    parser.add_argument("--precision", choices=("fp16", "fp32"))
    parser.add_argument(
        "--rate", type=float, help=f"the speed of the replay; default: 1, or {RATE_ON_CPU} on the CPU"
    )
    parser.add_argument(
        "--output", "-o", type=Path, default=Path("demo-output"), help="the folder for the results"
    )
    return parser.parse_args()


if __name__ == "__main__":
    parse_options()
