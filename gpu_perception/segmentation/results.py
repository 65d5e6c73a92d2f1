"""The per-point outputs of both segmenters, on either device."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ..frames import Cloud
from ..frames.views import label_set
from ..gpu.arrays import BYTE, HostArray, empty
from ..gpu.table import Table
from .types import Segmentation, SegmenterSettings

if TYPE_CHECKING:
    from ..gpu.program import Program

_TABLE = Table(labels=(np.uint32,), scores=(np.float32,), ground=(np.bool_,), valid=(np.bool_,))


def run_for_results(program: "Program", cloud: Cloud, settings: SegmenterSettings) -> Segmentation:
    """Run a program whose job has the `Results` of results.cuh. The new arrays are where the cloud is."""
    results, count = program.job.results, len(cloud)
    results.ground_labels = label_set(settings.ground_labels)
    block = empty((count, _TABLE.row_size), BYTE, cloud.on_device)
    results.labels, results.scores, results.ground, results.valid = _TABLE.addresses(block)
    return program.run(meanwhile=lambda: Segmentation(**_TABLE.read(block, count)))


def spread_results(
    valid: HostArray, labels: HostArray, scores: Any, settings: SegmenterSettings
) -> Segmentation:
    """From the labels and scores of the valid points alone."""
    all_labels, all_scores = np.zeros(len(valid), np.uint32), np.zeros(len(valid), np.float32)
    all_labels[valid], all_scores[valid] = labels, scores
    return Segmentation(all_labels, all_scores, valid & np.isin(all_labels, settings.ground_labels), valid)
