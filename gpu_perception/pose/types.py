"""What goes into pose detection and what comes out."""

from dataclasses import dataclass

from ..errors import SettingError
from ..gpu.arrays import Array
from ..inference import NetworkSettings
from ..settings import setting

LAYOUTS = ("yolov7", "yolov8", "yolov5_face", "end2end", "yolov7_raw")


@dataclass(frozen=True)
class PoseSettings(NetworkSettings):
    model: str = setting("", "An ONNX file, a TensorRT engine, or hf://owner/repo[@revision]/file. Required.")
    confidence: float = setting(0.25, "The score that a detection must exceed.", between=(0, 1), live=True)
    iou: float = setting(
        0.45,
        "A box that overlaps a better one of its class by more than this is dropped.",
        between=(0, 1),
        live=True,
    )
    max_detections: int = setting(
        300, "The most detections that are kept, the best first.", between=(1, 100_000), live=True
    )
    layout: str = setting(
        "auto",
        "The layout of the model's output; auto finds it from metadata and shapes.",
        choices=("auto", *LAYOUTS),
    )
    num_classes: int = setting(
        0, "The model's number of classes; 0: found from its metadata or shape.", between=(0, 10_000)
    )
    num_keypoints: int = setting(
        0, "The model's number of keypoints; 0: found from its metadata or shape.", between=(0, 10_000)
    )
    anchors: tuple[float, ...] = setting(
        (),
        "The width and height in pixels of each anchor of a yolov7_raw model, finest head first.",
        between=(0, 10_000),
    )
    input_size: tuple[int, ...] = setting(
        (),
        "Height and width for a model with dynamic axes; empty: from its metadata, else 640.",
        between=(1, 8192),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.model:
            raise SettingError("model is required: an ONNX file, a TensorRT engine, or hf://owner/repo/file")
        if len(self.input_size) > 2:
            raise SettingError(f"input_size is one side, or height and width, not {list(self.input_size)}")


@dataclass(frozen=True)
class Poses:
    """The best comes first. Coordinates are pixels of the source image, clipped to it."""

    boxes: Array
    """float32 (m, 4): x1, y1, x2, y2."""
    scores: Array
    """float32 (m,)."""
    classes: Array
    """int32 (m,)."""
    keypoints: Array
    """float32 (m, k, 3): x, y, score. The score is 1 if the model gives none."""

    def __len__(self) -> int:
        return len(self.scores)
