"""DETR and its descendants, which give one box and a score for each class for each of their queries."""

from typing import NamedTuple

import numpy as np

from ....core.errors import ModelError
from ..hub_config import HubConfig
from ..letterbox import Placement
from ..metadata import Metadata
from ..types import DetectorSettings
from .graph import Graph


class _Variant(NamedTuple):
    model_types: tuple[str, ...]
    """In a hub's config.json."""
    coco_logits: int
    has_softmax: bool
    """Over the classes and a last one that means nothing; else each class has a sigmoid."""
    normalises: bool
    size: tuple[int, ...]


_VARIANTS = {
    "detr": _Variant(("detr", "yolos", "table-transformer"), 92, True, True, (800, 1067)),
    "rt_detr": _Variant(("rt_detr", "rt_detr_v2", "d_fine"), 80, False, False, (640,)),
    "rf_detr": _Variant(
        ("rf_detr", "lw_detr", "deformable_detr", "conditional_detr"), 91, False, True, (560,)
    ),
}
_IMAGENET_MEAN, _IMAGENET_STD = np.reshape([0.485, 0.456, 0.406, 0.229, 0.224, 0.225], (2, 1, 3, 1, 1))
_STRETCHED = Placement("stretch")


def is_detr(graph: Graph) -> bool:
    return bool(_logits_and_boxes(graph)) or _is_finished(graph) or _is_of_ultralytics(graph)


def wrap(graph: Graph, settings: DetectorSettings, config: HubConfig) -> None:
    if names := _logits_and_boxes(graph):
        _wrap_logits(graph, *names, settings, config)
    elif _is_finished(graph):
        _wrap_finished(graph, settings)
    else:
        _wrap_ultralytics(graph, settings)


def _logits_and_boxes(graph: Graph) -> tuple[str, str] | None:
    for logits, boxes in ("logits", "pred_boxes"), ("pred_logits", "pred_boxes"), ("labels", "dets"):
        if len(graph.outputs.get(logits, ())) == len(graph.outputs.get(boxes, ())) == 3:
            return logits, boxes
    return None


def _wrap_logits(
    graph: Graph, logits: str, boxes: str, settings: DetectorSettings, config: HubConfig
) -> None:
    count = graph.inferred_columns(logits)
    variant = _VARIANTS["rf_detr"] if boxes == "dets" else _variant(settings.layout, config, count)

    def convert(rgb: str) -> str:
        if variant.normalises or config.normalises:
            return graph.op("Div", graph.op("Sub", rgb, _IMAGENET_MEAN), _IMAGENET_STD)
        return rgb

    size = graph.take_pictures(settings.input_size, config.input_size or variant.size, convert)
    if mask := graph.inputs.get("pixel_mask"):  # nothing is padding
        graph.fix_input(
            "pixel_mask",
            np.ones([one if one > 0 else side for one, side in zip(mask, (1, *size), strict=False)]),
        )
    if variant.has_softmax:
        scores = graph.columns(graph.op("Softmax", graph.output(logits), axis=2), 0, -1)
    else:
        scores = graph.op("Sigmoid", graph.output(logits))
    table = graph.join(_corners(graph, graph.output(boxes), size), *graph.best_column(scores))
    if variant is _VARIANTS["rf_detr"]:  # a fine-tuned one has a last logit that no class uses
        graph.metadata["gpu_perception.spare_classes"] = "1"
    graph.finish(table, "end2end", _STRETCHED, classes=max(count - variant.has_softmax, 0))


def _variant(layout: str, config: HubConfig, logits: int) -> _Variant:
    variants = _VARIANTS.values()
    found = _VARIANTS.get(layout) or next(
        (one for one in variants if config.model_type in one.model_types), None
    )
    if found := found or next((one for one in variants if one.coco_logits == logits), None):
        return found
    raise ModelError(
        f"it is of the DETR family, but neither a config.json nor its {logits} logits tell which; "
        f"set layout to one of {', '.join(_VARIANTS)}"
    )


def _is_finished(graph: Graph) -> bool:
    """As the authors of RT-DETR and D-FINE export them, with their post-processing."""
    return "orig_target_sizes" in graph.inputs and graph.outputs.keys() == {"labels", "boxes", "scores"}


def _wrap_finished(graph: Graph, settings: DetectorSettings) -> None:
    height, width = graph.take_pictures(settings.input_size, (), lambda rgb: rgb)
    graph.fix_input("orig_target_sizes", [[width, height]])
    scores, labels = (graph.op("Reshape", graph.output(name), [1, -1, 1]) for name in ("scores", "labels"))
    # The best of all queries' classes are picked from one long row, and each label is a remainder.
    counts = graph.constants_behind("labels", "TopK", ("Div", "Mod"))
    classes = int(counts.pop()) if len(counts) == 1 else 0
    graph.finish(graph.join(graph.output("boxes"), scores, labels), "end2end", _STRETCHED, classes=classes)


def _is_of_ultralytics(graph: Graph) -> bool:
    """Older exports name no head; only a DETR samples a grid."""
    is_detr = Metadata(graph.metadata).names_rt_detr or "GridSample" in graph.operators
    return is_detr and "task" in graph.metadata and [len(shape) for shape in graph.outputs.values()] == [3]


def _wrap_ultralytics(graph: Graph, settings: DetectorSettings) -> None:
    """After the box come a score and a class or, in older exports, the score of each class."""
    name = next(iter(graph.outputs))
    is_old = len(Metadata(graph.metadata).class_names) == 2 and "head" not in graph.metadata
    has_class_id = graph.inferred_columns(name) == 6 and not is_old
    size = graph.take_pictures(settings.input_size, (), lambda rgb: rgb)
    rows = graph.output(name)
    rest = graph.columns(rows, 4)
    table = graph.join(_corners(graph, rows, size), *([rest] if has_class_id else graph.best_column(rest)))
    graph.finish(table, "end2end", _STRETCHED)


def _corners(graph: Graph, rows: str, size: tuple[int, int]) -> str:
    """In pixels, from a centre and a size in shares of the input."""
    centres, halves = graph.columns(rows, 0, 2), graph.op("Mul", graph.columns(rows, 2, 4), 0.5)
    corners = graph.join(graph.op("Sub", centres, halves), graph.op("Add", centres, halves))
    return graph.op("Mul", corners, np.array(size[::-1] * 2, float))
