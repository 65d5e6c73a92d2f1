"""The build command: makes engines ahead of time, and compares FP16 with FP32."""

import time
from pathlib import Path
from typing import Any

import click
import numpy as np

from ..camera.detection import Detections, DetectorSettings, ObjectDetector
from ..camera.detection.layout import NoKeypointsError
from ..camera.pose import PoseDetector, Poses
from ..camera.pose.depth import VISIBLE
from ..core.errors import DeviceError, SettingError
from ..core.settings import Values, declared
from ..gpu import remedies
from ..gpu.device import choose_device, cuda_version
from ..inference import tensorrt_build
from ..inference.cache import Cache
from ..io.scene import cast
from ..io.scene_recording import photo
from ..lidar.segmentation import LidarSegmenter, Segmentation, SegmenterSettings
from .flags import EXISTING_PATH, flags_for, given
from .sources import PICTURES, SCANS, FileSource

_NOT_FLAGS = (
    "model",
    "device",
    "precision",
    "ground_labels",
    "max_slope",
    "ground_thickness",
    "floor_height",
)


@click.command()
@click.argument("model")
@click.option(
    "--sample", type=EXISTING_PATH, help="A picture or scan to compare on.  [default: a built-in one]"
)
def build(model: str, sample: Path | None, **flags: Any) -> None:
    """Build and cache TensorRT engines, and compare FP16 with FP32.

    MODEL is a camera model's ONNX file or a RangeNet++ folder, on disk or as hf://.
    Nodes find the engines if they have the same cache_dir and input_size.
    """
    is_camera = model.lower().endswith(".onnx") and not Path(model).with_name("arch_cfg.yaml").exists()
    kind: Any = PoseDetector if is_camera else LidarSegmenter
    model = model if is_camera else model.removesuffix("model.onnx") or "."
    for name, value in flags.items():
        if value is not None and name not in declared(kind.settings_type):
            raise SettingError(
                f"--{name.replace('_', '-')} is not for a {'camera' if is_camera else 'lidar'} model"
            )
    choose_device("cuda")
    if not tensorrt_build.library():
        raise DeviceError(f"engines need TensorRT; {remedies.tensorrt(cuda_version()[0])}")

    frame, results = _read(sample, is_camera), []
    for precision in "fp16", "fp32":
        start = time.monotonic()
        settings = Values(given(flags)).given(kind.settings_type) | {"device": "cuda", "precision": precision}
        try:
            stage = kind(model, **settings)
        except NoKeypointsError:
            stage = ObjectDetector(model, **settings)
        click.echo(f"{precision}: ready in {time.monotonic() - start:.1f} s")
        if frame is not None:
            results.append(stage(frame))
    click.echo(f"The engines are in {Cache(flags['cache_dir'] or '').folder}.")
    if results:
        click.echo(f"FP16 against FP32, on {sample or 'the built-in sample'}:")
        click.echo(compare_detections(*results) if is_camera else compare_segmentations(*results))
    else:
        click.echo("To compare FP16 with FP32, give a picture as --sample.")


build.params += flags_for([DetectorSettings, SegmenterSettings], without=_NOT_FLAGS)


def compare_segmentations(half: Segmentation, full: Segmentation) -> str:
    same = (half.labels == full.labels) & full.valid
    if not full.valid.any():
        return "the sample has no valid point"
    return (
        f"{same.sum() / full.valid.sum():.2%} of {full.valid.sum():,} points have the same label; "
        f"their scores differ by up to {np.abs(half.scores - full.scores)[same].max(initial=0):.4f}"
    )


def compare_detections(half: Detections, full: Detections) -> str:
    counts = f"{len(half)} detection(s) against {len(full)}"
    if not (len(half) and len(full)):
        return counts
    gaps = np.abs(half.boxes[:, None] - full.boxes).max(axis=2)
    # Pairs that are each other's nearest: one that only just passed the threshold has no partner.
    ours = np.flatnonzero(gaps.argmin(axis=0)[gaps.argmin(axis=1)] == np.arange(len(half)))
    theirs = gaps.argmin(axis=1)[ours]
    scores = f"{counts}; scores differ by up to {np.abs(half.scores[ours] - full.scores[theirs]).max():.4f}"
    boxes = f"boxes by {gaps[ours, theirs].max():.2f} px"
    if not (isinstance(half, Poses) and isinstance(full, Poses)):
        return f"{scores} and {boxes}"
    seen = full.keypoints[theirs, :, 2] > VISIBLE
    keypoints = np.abs(half.keypoints[ours] - full.keypoints[theirs])[seen][:, :2].max(initial=0)
    return f"{scores}, {boxes} and visible keypoints by {keypoints:.2f} px"


def _read(sample: Path | None, is_camera: bool) -> Any:
    if sample:
        return next(iter(FileSource([sample], PICTURES if is_camera else SCANS, fps=10))).load()[1]
    return photo() if is_camera else cast(0).points
