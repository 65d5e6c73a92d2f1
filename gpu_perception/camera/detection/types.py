"""What goes into detection and what comes out."""

from dataclasses import KW_ONLY, dataclass

from ...core.errors import SettingError
from ...core.settings import setting
from ...gpu.arrays import Array
from ...inference import NetworkSettings
from ..stage import PictureSettings

LAYOUTS = ("yolov7", "yolov8", "yolov5_face", "end2end", "yolov7_raw")
_FAMILIES = ("yolox", "detr", "rt_detr", "rf_detr")  # those that may need to be told

SUPPORTED = (
    "Supported are YOLOv5 to 26, YOLOX, DETR, RT-DETR, D-FINE and RF-DETR; "
    "and with keypoints, YOLO pose and face, YuNet, MoveNet MultiPose and RTMO"
)


@dataclass(frozen=True)
class DetectorSettings(PictureSettings, NetworkSettings):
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
        choices=("auto", *LAYOUTS, *_FAMILIES),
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
        "Height and width for a model with dynamic axes; empty: the size that it was trained at.",
        between=(1, 8192),
    )
    _: KW_ONLY
    class_names: str = setting(
        "", "A file that names the classes: text with a name a line, YAML or config.json; empty: the model's."
    )
    classes: tuple[str, ...] = setting(
        (), "Keep only these classes, by name or number; empty: all.", live=True, with_spaces=True
    )
    rotation: int = setting(
        0, "The degrees clockwise that make the picture upright: 0, 90, 180 or 270.", live=True
    )
    tiles: int = setting(
        0,
        "For small, far things, also search overlapping tiles, so many across the shorter side; 0: none.",
        between=(0, 8),
        live=True,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.model:
            raise SettingError("model is required: an ONNX file, a TensorRT engine, or hf://owner/repo/file")
        if len(self.input_size) > 2:
            raise SettingError(f"input_size is one side, or height and width, not {list(self.input_size)}")
        if self.rotation not in (0, 90, 180, 270):
            raise SettingError(f"rotation must be 0, 90, 180 or 270, not {self.rotation}")


@dataclass(frozen=True)
class Detections:
    """The best comes first. Coordinates are pixels of the source image, clipped to it."""

    boxes: Array
    """float32 (m, 4): x1, y1, x2, y2."""
    scores: Array
    """float32 (m,)."""
    classes: Array
    """int32 (m,)."""

    def __len__(self) -> int:
        return len(self.scores)


@dataclass(frozen=True)
class Poses(Detections):
    keypoints: Array
    """float32 (m, k, 3): x, y, score. The score is 1 if the model gives none."""
