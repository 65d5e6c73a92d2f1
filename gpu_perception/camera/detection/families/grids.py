"""YOLOX and YuNet, which give an offset and a logarithmic size for each cell of three grids."""

import math

import numpy as np

from ....gpu.arrays import HostArray
from ..letterbox import Placement
from ..types import DetectorSettings
from .graph import Graph

_STRIDES = 8, 16, 32
_YUNET_PARTS = "bbox", "obj", "kps", "cls"
_ONLY_MOVING = {"Conv", "Sigmoid", "Concat", "Reshape", "Flatten", "Transpose", "Cast", "Identity"}


def is_yolox(graph: Graph) -> bool:
    """YOLOv6 has the same shape, but neither leaves its boxes undecoded nor decodes them with Exp."""
    if [len(shape) for shape in graph.outputs.values()] != [3] or "task" in graph.metadata:
        return False
    steps = graph.steps_behind(next(iter(graph.outputs)), "Conv")
    return {"Conv", "Sigmoid", "Transpose"} <= steps and (steps <= _ONLY_MOVING or "Exp" in steps)


def wrap_yolox(graph: Graph, settings: DetectorSettings) -> None:
    name = next(iter(graph.outputs))
    is_decoded = "Exp" in graph.steps_behind(name, "Conv")
    size = graph.take_pictures(settings.input_size, (), lambda rgb: as_bgr_bytes(graph, rgb))
    table = graph.output(name)
    if not is_decoded:
        table = graph.join(_boxes(graph, table, size), graph.columns(table, 4))
    graph.finish(table, "yolov7", Placement("corner", 114))


def is_yunet(graph: Graph) -> bool:
    return graph.outputs.keys() == {f"{part}_{stride}" for part in _YUNET_PARTS for stride in _STRIDES}


def wrap_yunet(graph: Graph, settings: DetectorSettings) -> None:
    size = graph.take_pictures(settings.input_size, (), lambda rgb: as_bgr_bytes(graph, rgb))
    boxes, objectness, landmarks, face = (
        graph.output(graph.op("Concat", *(f"{part}_{stride}" for stride in _STRIDES), axis=1))
        for part in _YUNET_PARTS
    )
    table = graph.join(
        _boxes(graph, boxes, size),
        graph.op("Sqrt", objectness),  # its score is the root of the product
        _places(graph, landmarks, size, count=5),
        graph.op("Sqrt", face),
    )
    graph.finish(table, "yolov5_face", Placement("corner", 0), keypoints=(5, 2))


def as_bgr_bytes(graph: Graph, rgb: str) -> str:
    return graph.op("Mul", graph.op("Gather", rgb, [2, 1, 0], axis=1), 255.0)


def _boxes(graph: Graph, table: str, size: tuple[int, int]) -> str:
    sizes = graph.op("Mul", graph.op("Exp", graph.columns(table, 2, 4)), _cells(size)[..., 2:])
    return graph.join(_places(graph, graph.columns(table, 0, 2), size, count=1), sizes)


def _places(graph: Graph, offsets: str, size: tuple[int, int], count: int) -> str:
    """From `count` pairs of x and y a row, in cells, to pixels."""
    cells = _cells(size)
    return graph.op("Mul", graph.op("Add", offsets, np.tile(cells[..., :2], count)), cells[..., 2:])


def _cells(size: tuple[int, int]) -> HostArray:
    """[1, rows, 3]: each row's x and y in its grid, and that grid's stride."""
    height, width = size
    cells = [
        (x, y, stride)
        for stride in _STRIDES
        for y in range(math.ceil(height / stride))
        for x in range(math.ceil(width / stride))
    ]
    return np.array([cells], np.float32)
