"""The camera models that the demo takes unless it is given others."""

import os
from pathlib import Path
from typing import NamedTuple

from ..core.errors import ModelError
from ..inference import find_model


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


def find_default(argument: str) -> str:
    """From the hub, or else from the folder GPU_PERCEPTION_ASSETS. Empty if there is none."""
    default, flag = DEFAULTS[argument], f"--{argument.replace('_', '-')}"
    print(f"Fetching {default.address}, which is under Apache-2.0.", flush=True)
    try:
        return str(find_model(default.address))
    except ModelError as error:
        print(error)
    folder = Path(os.environ.get("GPU_PERCEPTION_ASSETS", "../shared"), "models").absolute()
    found = next((folder / name for name in default.files if (folder / name).is_file()), None)
    print(f"Taking {found}." if found else f"Running without it. To give one: scripts/demo {flag} FILE.onnx")
    return str(found or "")
