"""Works out where an export keeps its boxes, scores and keypoints."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ...core.errors import ModelError
from ...core.log import logger
from ...inference.network import Shape
from .metadata import Metadata
from .types import LAYOUTS, SUPPORTED, DetectorSettings

ABSENT = -1

# By the number of heads: YOLOv7's face models have three, and yolov7-w6-pose has four.
_STOCK_ANCHORS = {
    3: (4, 5, 6, 8, 10, 12, 15, 19, 23, 30, 39, 52, 72, 97, 123, 164, 209, 297),
    4: (
        *(19, 27, 44, 40, 38, 94, 96, 68, 86, 152, 180, 137),
        *(140, 301, 303, 264, 238, 542, 436, 615, 739, 380, 925, 792),
    ),
}
_STRIDES = (8, 16, 32), (8, 16, 32, 64), (4, 8, 16, 32)  # of the grids that models have
_MOST_END2END_ROWS = 1000
_FIXED_COLUMNS = {"yolov7": 5, "yolov7_raw": 5, "yolov5_face": 5, "yolov8": 4, "end2end": 6}

_Shares = tuple[int, int, int] | None
"""The classes, the keypoints and the columns of a keypoint that together fill a row's free columns."""
_ShareColumns = Callable[[str, Metadata, DetectorSettings, int], _Shares]


@dataclass(frozen=True)
class Head:
    """A raw output [1, anchors, height, width, columns], or planar: [1, anchors × columns, h, w]."""

    output: int
    height: int
    width: int
    stride: float
    anchors: tuple[float, ...]
    planar: bool

    @property
    def rows(self) -> int:
        return self.height * self.width * len(self.anchors) // 2


@dataclass(frozen=True)
class Layout:
    """A table with a row for each candidate. Its first four columns are the box."""

    name: str
    rows: int
    columns: int
    classes: int
    """Columns of class scores; end2end has a score and a class id in their place."""
    keypoints: int
    keypoint_size: int
    output: int = 0
    heads: tuple[Head, ...] = ()
    """If there are any, the table is decoded from them."""

    @property
    def transposed(self) -> bool:
        return self.name == "yolov8"

    @property
    def end2end(self) -> bool:
        return self.name == "end2end"

    @property
    def objectness_column(self) -> int:
        return ABSENT if self.name == "yolov8" else 4

    @property
    def class_column(self) -> int:
        return {"yolov8": 4, "yolov5_face": self.columns - self.classes}.get(self.name, 5)

    @property
    def keypoint_column(self) -> int:
        return 5 if self.name == "yolov5_face" else self.columns - self.keypoints * self.keypoint_size


class _RawShape(NamedTuple):
    anchors: int
    height: int
    width: int
    columns: int
    planar: bool


class NoKeypointsError(ModelError):
    """The model is none for poses."""


def find_layout(
    size: Shape,
    shapes: Sequence[Shape],
    metadata: Metadata,
    settings: DetectorSettings,
    needs_keypoints: bool,
) -> Layout:
    """Decide by the settings, then the metadata, then the shapes. `size` is the input's height and width."""
    found = f"found the outputs {[list(shape) for shape in shapes]}"
    if metadata.task:
        found += f" of a {metadata.task!r} model"
    if settings.layout not in ("auto", *LAYOUTS) and not metadata.layout:
        raise ModelError(f"expected an ONNX file of the {settings.layout} family, {found}. {SUPPORTED}")
    if metadata.names_rt_detr and metadata.task and not metadata.layout:
        raise ModelError(
            "it is an engine of Ultralytics' RT-DETR, whose boxes we cannot read; give the ONNX file"
        )
    known = metadata.layout or (
        "end2end" if settings.layout == "auto" and metadata.end2end else settings.layout
    )
    names = LAYOUTS if known == "auto" else (known,)
    expected = "one of " + ", ".join(names) if len(names) > 1 else f"the layout {known}"

    def fitting(share_columns: _ShareColumns, is_sure: bool) -> list[Layout]:
        tried = (
            _read_as(name, size, shapes, settings, functools.partial(share_columns, name, metadata, settings))
            for name in names
        )
        fits = list(filter(None, tried))
        is_guess = len(names) > 1 and (len(fits) > 1 or not is_sure)
        return [layout for layout in fits if not is_guess or _rows_suit(layout, size)]

    has_keypoints = bool(metadata.keypoints or settings.num_keypoints)
    if needs_keypoints and metadata.task not in ("", "pose") and not has_keypoints:
        raise NoKeypointsError(
            f"expected a model with keypoints, {found}; for boxes alone, use object_detector"
        )
    if needs_keypoints or has_keypoints:
        if len(fits := fitting(_with_keypoints, has_keypoints)) != 1:
            raise NoKeypointsError(
                f"expected boxes with keypoints in {expected}, {found}. If the model does have keypoints, "
                f"set layout, num_classes and num_keypoints. {SUPPORTED}"
            )
    else:
        is_counted = bool(settings.num_classes or metadata.class_names or metadata.layout)
        fits = fitting(_without_keypoints, is_counted) if metadata.task in ("", "detect") else []
        if len(names) > 1 and not is_counted and fitting(_with_keypoints, False):
            raise ModelError(
                f"{found}, which may or may not hold keypoints; set num_classes or num_keypoints"
            )
        if len(fits) != 1:
            raise ModelError(f"expected boxes in {expected}, {found}. {SUPPORTED}")
    _check_anchors(fits[0], settings)
    return fits[0]


def _check_anchors(layout: Layout, settings: DetectorSettings) -> None:
    if not layout.heads or settings.anchors:
        return
    if not layout.keypoints:  # YOLOv5's and YOLOv7's differ, and their heads look alike
        raise ModelError("it has raw heads; set anchors, or export it with its grid")
    stock = [side for head in layout.heads for side in head.anchors]
    logger.warning("the model has raw heads, so YOLOv7's stock anchors %s are assumed; see anchors", stock)


def _read_as(
    name: str,
    size: Shape,
    shapes: Sequence[Shape],
    settings: DetectorSettings,
    share: Callable[[int], _Shares],
) -> Layout | None:
    """The way to read the outputs as the layout `name`, if there is one."""
    decoded = [i for i, shape in enumerate(shapes) if len(shape) == 3 and shape[0] == 1]
    raw = _raw_heads(shapes)
    if name == "yolov7_raw":
        # YOLOv7 may list raw heads behind its decoded output, which needs no anchors.
        if len({shape.columns for shape in raw.values()}) != 1 or (decoded and settings.layout == "auto"):
            return None
        output, heads = 0, _heads(raw, size, settings.anchors)
        rows, columns = sum(head.rows for head in heads), raw[heads[0].output].columns
    elif decoded:
        output, heads = decoded[0], ()
        _, rows, columns = shapes[output]
        if name == "yolov8":
            rows, columns = columns, rows
    else:
        return None

    shares = share(columns - _FIXED_COLUMNS[name])
    return Layout(name, rows, columns, *shares, output, heads) if shares and rows else None


def _without_keypoints(name: str, metadata: Metadata, settings: DetectorSettings, free: int) -> _Shares:
    classes = settings.num_classes or len(metadata.class_names) or free
    fits = free == 0 if name == "end2end" else name != "yolov5_face" and 0 < free == classes
    return (free, 0, 3) if fits else None


def _with_keypoints(name: str, metadata: Metadata, settings: DetectorSettings, free: int) -> _Shares:
    keypoints = settings.num_keypoints or metadata.keypoints
    keypoint_size = 2 if name == "yolov5_face" else metadata.keypoint_size or 3
    classes = 0 if name == "end2end" else _count_classes(free - keypoints * keypoint_size, metadata, settings)
    if keypoints and free - classes == 2 * keypoints:  # exported without scores
        keypoint_size = 2
    if not keypoints:
        keypoints = (free - classes) // keypoint_size
        is_guess = settings.layout == "auto" and not settings.num_classes and not metadata.end2end
        if is_guess and keypoints not in ((5,) if name == "yolov5_face" else (5, 17)):
            return None

    has_all = keypoints > 0 and keypoint_size in (2, 3) and (classes > 0 or name == "end2end")
    return (
        (classes, keypoints, keypoint_size)
        if has_all and classes + keypoints * keypoint_size == free
        else None
    )


def _count_classes(beside_keypoints: int, metadata: Metadata, settings: DetectorSettings) -> int:
    """Settings come before metadata. `beside_keypoints` is how many columns the known keypoints leave."""
    if settings.num_classes:
        return settings.num_classes
    if settings.num_keypoints:
        return beside_keypoints
    if metadata.class_names:
        return len(metadata.class_names)
    return beside_keypoints if metadata.keypoints else 1


def _rows_suit(layout: Layout, size: Shape) -> bool:
    """Whether there is a row for each cell of the input's grids, or three where there are anchors."""
    one_a_cell = [_cells(size, strides) for strides in _STRIDES]
    three_a_cell = [3 * cells for cells in one_a_cell]
    if layout.end2end:
        return layout.rows <= _MOST_END2END_ROWS and layout.rows not in one_a_cell + three_a_cell
    if not (layout.transposed or layout.keypoints) and layout.rows in one_a_cell:
        return True  # YOLOv6
    return bool(layout.heads) or layout.rows in (one_a_cell if layout.transposed else three_a_cell)


def _cells(size: Shape, strides: tuple[int, ...]) -> int:
    height, width = size
    return sum(math.ceil(height / stride) * math.ceil(width / stride) for stride in strides)


def _raw_heads(shapes: Sequence[Shape]) -> dict[int, _RawShape]:
    """By output, the finest first. Planar ones have three anchors, and come in threes or fours."""
    found, may_be_planar = {}, len(shapes) in _STOCK_ANCHORS
    for output, shape in enumerate(shapes):
        if len(shape) == 5:
            _, anchors, height, width, columns = shape
            found[output] = _RawShape(anchors, height, width, columns, planar=False)
        elif len(shape) == 4 and may_be_planar and shape[1] % 3 == 0:
            _, planes, height, width = shape
            found[output] = _RawShape(3, height, width, planes // 3, planar=True)
    return dict(sorted(found.items(), key=lambda item: -item[1].height))


def _heads(raw: dict[int, _RawShape], size: Shape, anchors: tuple[float, ...]) -> tuple[Head, ...]:
    anchors = anchors or _STOCK_ANCHORS.get(len(raw), ())
    needed = sum(2 * shape.anchors for shape in raw.values())
    if len(anchors) != needed:
        raise ModelError(
            f"set anchors to {needed} numbers, a width and a height for each anchor of each raw head"
        )
    heads = []
    for output, (count, height, width, _, planar) in raw.items():
        heads.append(Head(output, height, width, size[0] / height, anchors[: 2 * count], planar))
        anchors = anchors[2 * count :]
    return tuple(heads)
