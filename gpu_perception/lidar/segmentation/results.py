"""The per-point outputs of both segmenters, on either device."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ...frames.views import label_set
from ...gpu.arrays import BYTE, HostArray, empty, start_download
from ...gpu.columns import ColumnLayout
from .types import Segmentation, SegmenterSettings

if TYPE_CHECKING:
    from ...gpu.program import Program

_COLUMNS = {"labels": (np.uint32,), "scores": (np.float32,), "ground": (np.bool_,), "valid": (np.bool_,)}
WITHOUT_HEIGHTS, WITH_HEIGHTS = ColumnLayout(**_COLUMNS), ColumnLayout(heights=(np.float32,), **_COLUMNS)


def run_for_results(
    program: "Program", count: int, settings: SegmenterSettings, on_device: bool, layout: ColumnLayout
) -> Segmentation:
    """Run a program whose job has the `Results` of results.cuh, into new arrays."""
    results = program.job.results
    results.ground_labels = label_set(settings.ground_labels)
    block = empty((count, layout.row_size), BYTE, device=True)
    for name, address in layout.addresses(block).items():
        setattr(results, name, address)

    def wrap() -> Segmentation:
        return Segmentation(**layout.read(block if on_device else start_download(block), count))

    return program.run(meanwhile=wrap)


def spread_results(
    valid: HostArray, labels: HostArray, scores: Any, settings: SegmenterSettings
) -> Segmentation:
    """From the labels and scores of the valid points alone."""
    all_labels, all_scores = np.zeros(len(valid), np.uint32), np.zeros(len(valid), np.float32)
    all_labels[valid], all_scores[valid] = labels, scores
    ground = np.zeros_like(valid)
    for label in settings.ground_labels:  # np.isin takes several times as long
        ground |= all_labels == label
    return Segmentation(all_labels, all_scores, ground & valid, valid)
