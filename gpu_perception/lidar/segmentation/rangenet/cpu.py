"""RangeNet++ on the CPU: the counterpart of rangenet.cu."""

import dataclasses

import numpy as np

from ....frames import Cloud
from ....frames.cloud import valid_points
from ....gpu.arrays import HostArray
from ....inference import HostNetwork
from ..results import spread_results
from ..types import Segmentation, SegmenterSettings
from .folder import CHANNELS, Knn, ModelFolder
from .intensity import Intensity
from .projection import Projected, Projection
from .statistics import DIM, MAX_METRES, InputStatistics

_NO_CLASS = -1
_BATCH = 2**13  # points whose windows are held at once


class CpuRangeNet:
    def __init__(self, network: HostNetwork, folder: ModelFolder, projection: Projection) -> None:
        self._network, self._folder, self._projection = network, folder, projection
        self._labels = np.array([*folder.class_labels, 0], np.uint32)  # _NO_CLASS takes the last

    def segment(
        self,
        cloud: Cloud,
        intensity: Intensity,
        settings: SegmenterSettings,
        probabilities: bool,
        _on_device: bool,
    ) -> tuple[Segmentation, InputStatistics]:
        xyz = cloud.xyz_from_sensor()
        valid = valid_points(xyz, settings.min_range)
        xyz, brightness = xyz[:, valid], _scaled(cloud, intensity)[valid]
        projected = self._projection.project(xyz)

        outputs = self._network.run(self._input(xyz, brightness, projected))
        scores = outputs[0].reshape(-1, self._projection.pixels)
        pixel_classes = np.where(np.isfinite(scores).all(axis=0), scores.argmax(axis=0), _NO_CLASS)
        classes = pixel_classes[projected.pixels]
        if self._folder.knn:
            classes = self._vote(self._folder.knn, pixel_classes, projected)

        confidence = np.where(classes == _NO_CLASS, 0, scores[classes, projected.pixels])
        segmentation = spread_results(valid, self._labels[classes], confidence, settings)
        if probabilities:
            table = np.zeros((len(cloud), len(scores)), np.float32)
            table[valid] = np.where(classes == _NO_CLASS, 0, scores[:, projected.pixels]).T
            segmentation = dataclasses.replace(segmentation, probabilities=table)
        lit = brightness[brightness > 0]
        return segmentation, InputStatistics(
            valid=xyz.shape[1],
            outside=projected.outside,
            lit=len(lit),
            glaring=int((lit > 1).sum()),
            dim=int((lit <= DIM).sum()),
            filled=len(projected.nearest),
            not_finite=int((classes[projected.nearest] == _NO_CLASS).sum()),
        )

    def _input(self, xyz: HostArray, brightness: HostArray, projected: Projected) -> HostArray:
        shown = projected.nearest
        metres = np.vstack([projected.ranges[shown], xyz[:, shown]]).clip(-MAX_METRES, MAX_METRES)
        means, stds = (np.array(row, np.float32)[:, None] for row in (self._folder.means, self._folder.stds))
        image = np.zeros((CHANNELS, self._projection.pixels), np.float32)
        # A missing intensity is NaN so far. It becomes the mean, which misleads the network least.
        image[:, projected.pixels[shown]] = np.nan_to_num(
            (np.vstack([metres, brightness[shown].clip(0, 1)]) - means) / stds
        )
        return image.reshape(self._network.input_shape)

    def _vote(self, knn: Knn, pixel_classes: HostArray, projected: Projected) -> HostArray:
        shape, rim = self._projection.shape, knn.search // 2
        ranges = np.full(self._projection.pixels, np.inf, np.float32)
        ranges[projected.pixels[projected.nearest]] = projected.ranges[projected.nearest]
        ranges, classes = (
            np.pad(image.reshape(shape), rim).ravel() for image in (ranges, pixel_classes.clip(0))
        )
        stride = shape[1] + 2 * rim
        window = (np.arange(knn.search)[:, None] * stride + np.arange(knn.search)).ravel()
        corners = projected.pixels // shape[1] * stride + projected.pixels % shape[1]

        result, class_count = pixel_classes[projected.pixels], len(self._labels)
        for start in range(0, len(result), _BATCH):
            batch = slice(start, start + _BATCH)
            pixels = corners[batch, None] + window
            distances = np.abs(ranges[pixels] - projected.ranges[batch, None]) * knn.weights
            distances[:, len(window) // 2] = 0
            # The place in the window is part of the key, so that ties go to the earlier pixel.
            keys = distances.view(np.int32).astype(np.int64) << 8 | np.arange(len(window))
            keys = np.sort(keys)[:, : knn.knn]
            within = (keys >> 8).astype(np.int32).view(np.float32) <= np.float32(knn.reach)
            ballots = classes[np.take_along_axis(pixels, keys & 255, axis=1)] * within
            boxes = np.arange(len(pixels))[:, None] * class_count + ballots
            votes = np.bincount(boxes.ravel(), minlength=len(pixels) * class_count)
            votes = votes.reshape(-1, class_count)[:, 1:]
            decided = votes.any(axis=1) & (result[batch] != _NO_CLASS)
            result[batch][decided] = votes.argmax(axis=1)[decided] + 1
        return result


def _scaled(cloud: Cloud, intensity: Intensity) -> HostArray:
    """Each point's intensity after scaling, NaN where it is missing."""
    column = intensity.column(cloud)
    values = column.floats() if column else np.full(len(cloud), np.nan, np.float32)
    with np.errstate(over="ignore", invalid="ignore"):
        return np.where(np.isfinite(values), values * np.float32(intensity.scale), np.float32(np.nan))
