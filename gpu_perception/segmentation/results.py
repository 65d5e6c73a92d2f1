"""The per-point outputs of both segmenters, on either device."""

from typing import Any

import numpy as np

from ..frames import Cloud
from ..frames.views import label_set
from ..gpu.arrays import HostArray, empty
from ..gpu.table import Table
from .types import Segmentation, SegmenterSettings

_TABLE = Table(labels=(np.uint32,), scores=(np.float32,), ground=(np.bool_,), valid=(np.bool_,))


def bind_results(results: Any, cloud: Cloud, settings: SegmenterSettings) -> Segmentation:
    """Point the `Results` of results.cuh at new arrays, which are where the cloud is."""
    results.ground_labels = label_set(settings.ground_labels)
    block = empty((len(cloud), _TABLE.row_size), np.uint8, cloud.on_device)
    results.labels, results.scores, results.ground, results.valid = _TABLE.addresses(block)
    return Segmentation(**_TABLE.read(block, len(cloud)))


def spread_results(
    valid: HostArray, labels: HostArray, scores: Any, settings: SegmenterSettings
) -> Segmentation:
    """From the labels and scores of the valid points alone."""
    all_labels, all_scores = np.zeros(len(valid), np.uint32), np.zeros(len(valid), np.float32)
    all_labels[valid], all_scores[valid] = labels, scores
    return Segmentation(all_labels, all_scores, valid & np.isin(all_labels, settings.ground_labels), valid)
