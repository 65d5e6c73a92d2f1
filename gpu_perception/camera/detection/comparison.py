"""Tells whether two runtimes find the same in a sample picture."""

import dataclasses

import numpy as np

from ...frames import Image
from ...inference.network import HostNetwork
from ...io.scene_recording import photo
from .cpu import CpuDetection
from .layout import Layout
from .letterbox import Letterbox, Placement, Window
from .types import DetectorSettings, Poses

_FAINTEST, _CLEAR = 0.02, 0.25  # scores; a model of other classes finds only faint things in the sample
_SCORE_ERROR = 0.1
_PLACE_ERROR, _PIXELS = 0.1, 3  # a share of the box's size, and beside that


def difference(
    network: HostNetwork,
    reference: HostNetwork,
    layout: Layout,
    placement: Placement,
    settings: DetectorSettings,
) -> str | None:
    image = photo() or Image.from_array(
        np.random.default_rng(0).integers(256, size=(16, 16, 3), dtype=np.uint8)
    )
    height, width = reference.input_shape[2:]
    window, letterbox = (
        Window(0, 0, image.width, image.height),
        Letterbox.fit(image.width, image.height, width, height, placement),
    )
    settings = dataclasses.replace(settings, confidence=_FAINTEST, rotation=0, max_detections=100)
    (found, lost), (expected, lost_anyway) = (
        CpuDetection(one, layout).detect(image, window, letterbox, settings, (), False)
        for one in (network, reference)
    )
    if lost > lost_anyway:
        return "its output is not finite"
    best, expected_best = found.scores.max(initial=0), expected.scores.max(initial=0)
    if abs(best - expected_best) > _SCORE_ERROR:
        return f"its best score in a sample picture is {best:.2f}, and not {expected_best:.2f}"
    clear = np.flatnonzero(expected.scores > _CLEAR)[:10]
    missed = sum(not _has_twin(found, expected, row) for row in clear.tolist())
    # One in a few may have lost to a neighbour that scores about the same.
    return (
        f"it misses {missed} of {len(clear)} detections in a sample picture"
        if 3 * missed > len(clear)
        else None
    )


def _has_twin(found: Poses, expected: Poses, row: int) -> bool:
    box, keypoints = expected.boxes[row], expected.keypoints[row]
    reach, seen = _PLACE_ERROR * (box[2:] - box[:2]).max() + _PIXELS, keypoints[:, 2] > 0.5
    is_twin = (found.classes == expected.classes[row]) & (
        np.abs(found.scores - expected.scores[row]) <= _SCORE_ERROR
    )
    is_twin &= np.abs(found.boxes - box).max(axis=1) <= reach
    is_twin &= ~(np.abs(found.keypoints[:, seen, :2] - keypoints[seen, :2]) > reach).any(axis=(1, 2))
    return bool(is_twin.any())
