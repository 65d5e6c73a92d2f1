"""MoveNet MultiPose and RTMO, which give finished people with COCO's 17 keypoints."""

import numpy as np

from ....core.errors import ModelError
from ..letterbox import Placement
from ..types import DetectorSettings
from .graph import Graph
from .grids import as_bgr_bytes

_JOINTS = 17
_MOVENET_COLUMNS = 3 * _JOINTS + 5
_MOST_RTMO_PEOPLE = 100


def is_movenet(graph: Graph) -> bool:
    inputs, outputs = list(graph.inputs.values()), list(graph.outputs.values())
    return [shape[3:] for shape in inputs] == [(3,)] and [shape[2:] for shape in outputs] == [
        (_MOVENET_COLUMNS,)
    ]


def wrap_movenet(graph: Graph, settings: DetectorSettings) -> None:
    """Its row is 17 × (y, x, score), then top, left, bottom, right and score, in shares of the input."""
    if any(side % 32 for side in settings.input_size):
        raise ModelError(f"MoveNet's input_size must be multiples of 32, not {list(settings.input_size)}")
    height, width = graph.take_pictures(
        settings.input_size,
        (512,),
        lambda rgb: graph.op("Round", graph.op("Mul", rgb, 255.0)),
        channels_last=True,
    )
    box, joints = (
        3 * _JOINTS + np.array([1, 0, 3, 2, 4, 4]),
        np.arange(3 * _JOINTS).reshape(-1, 3)[:, [1, 0, 2]],
    )
    table = graph.op("Gather", graph.output(next(iter(graph.outputs))), [*box, *joints.ravel()], axis=2)
    scales = [width, height, width, height, 1, 0, *[width, height, 1] * _JOINTS]  # the 0 gives the class
    table = graph.op("Mul", table, np.array(scales, float))
    graph.finish(table, "end2end", Placement("centre", 0), keypoints=(_JOINTS, 3))


def is_rtmo(graph: Graph) -> bool:
    return graph.outputs.keys() == {"dets", "keypoints"}


def wrap_rtmo(graph: Graph, settings: DetectorSettings) -> None:
    """`dets` is [1, n, 5] of corners and score, `keypoints` [1, n, k, 3]; n depends on the picture."""
    joints = settings.num_keypoints or max(graph.outputs["keypoints"][2:3], default=0)
    joints = joints if joints > 0 else _JOINTS
    graph.take_pictures(settings.input_size, (), lambda rgb: as_bgr_bytes(graph, rgb))

    def of_fixed_length(name: str, *row: int) -> str:
        padded = graph.op("Concat", graph.output(name), np.zeros((1, _MOST_RTMO_PEOPLE, *row)), axis=1)
        return graph.op("Gather", padded, np.arange(_MOST_RTMO_PEOPLE), axis=1)

    keypoints = graph.op(
        "Reshape", of_fixed_length("keypoints", joints, 3), [1, _MOST_RTMO_PEOPLE, 3 * joints]
    )
    table = graph.join(of_fixed_length("dets", 5), np.zeros((1, _MOST_RTMO_PEOPLE, 1)), keypoints)
    graph.finish(table, "end2end", Placement("corner", 114), keypoints=(joints, 3))
