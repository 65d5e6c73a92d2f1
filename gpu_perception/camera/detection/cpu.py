"""Detection on the CPU: the counterpart of detection.cu."""

import cv2
import numpy as np
from scipy.special import expit

from ...frames import Image
from ...frames.colour import to_bgr
from ...gpu.arrays import HostArray
from ...inference import HostNetwork
from .layout import ABSENT, Head, Layout
from .letterbox import Letterbox, Window
from .types import DetectorSettings, Poses


class CpuDetection:
    def __init__(self, network: HostNetwork, layout: Layout) -> None:
        self._network, self._layout = network, layout

    def detect(
        self,
        image: Image,
        window: Window,
        letterbox: Letterbox,
        settings: DetectorSettings,
        wanted: tuple[int, ...],
        for_device: bool,
    ) -> tuple[Poses, int]:
        """Those of the wanted classes, if any, and how many rows were dropped for not being finite."""
        left, top, width, height = window
        upright = np.rot90(to_bgr(image), -settings.rotation // 90)
        outputs = self._network.run(self._input(upright[top : top + height, left : left + width], letterbox))
        with np.errstate(all="ignore"):
            table = self._table(outputs)
            scores, classes = self._scores(table)
            boxes = table[:, :4] if self._layout.end2end else _corners(table[:, :4])
            passed = scores > np.float32(settings.confidence)
            passed &= np.isin(classes, wanted) if wanted else True
            broken = ~np.isfinite(scores) | (passed & ~np.isfinite(boxes).all(axis=1))
            rows = np.flatnonzero(passed & ~broken)
            rows = rows[np.argsort(-scores[rows], kind="stable")]
            if not self._layout.end2end:
                rows = rows[_suppress(boxes[rows], classes[rows], settings)]
            rows = rows[: settings.max_detections]

            keypoints = self._keypoints(table[rows])
            keypoints[..., :2] = _to_source(keypoints[..., :2], letterbox, window)
            boxes = _to_source(boxes[rows].reshape(-1, 2, 2), letterbox, window).reshape(-1, 4)
        return Poses(boxes, scores[rows], classes[rows], keypoints), int(broken.sum())

    def _input(self, bgr: HostArray, box: Letterbox) -> HostArray:
        if bgr.size == 3:  # Humble's OpenCV 4.5 cannot resize a single pixel
            bgr = bgr.repeat(2, axis=0).repeat(2, axis=1)
        resized = cv2.resize(
            np.ascontiguousarray(bgr), (box.width, box.height), interpolation=cv2.INTER_LINEAR
        )
        planes = np.full(self._network.input_shape, box.padding, np.uint8)
        rows, columns = slice(box.top, box.top + box.height), slice(box.left, box.left + box.width)
        planes[0, ::-1, rows, columns] = resized.transpose(2, 0, 1)
        return planes.astype(np.float32) / 255

    def _table(self, outputs: list[HostArray]) -> HostArray:
        layout = self._layout
        if layout.heads:
            return np.vstack([self._decode(outputs[head.output][0], head) for head in layout.heads])
        return outputs[layout.output][0].T if layout.transposed else outputs[layout.output][0]

    def _decode(self, raw: HostArray, head: Head) -> HostArray:
        first, size = self._layout.keypoint_column, self._layout.keypoint_size
        if head.planar:
            raw = raw.reshape(-1, self._layout.columns, head.height, head.width).transpose(0, 2, 3, 1)
        table = expit(raw)
        cells = np.meshgrid(np.arange(head.width, dtype=np.float32), np.arange(head.height, dtype=np.float32))
        for axis, cell in enumerate(cells):
            table[..., axis] = (2 * table[..., axis] - 0.5 + cell) * head.stride
            table[..., first + axis :: size] = (
                2 * raw[..., first + axis :: size] - 0.5 + cell[..., None]
            ) * head.stride
        table[..., 2:4] = (2 * table[..., 2:4]) ** 2 * np.array(head.anchors, np.float32).reshape(-1, 1, 1, 2)
        return table.reshape(-1, self._layout.columns)

    def _scores(self, table: HostArray) -> tuple[HostArray, HostArray]:
        layout = self._layout
        if layout.end2end:
            return table[:, 4], np.fmin(np.fmax(table[:, 5], 0), 1e6).astype(np.int32)
        by_class = table[:, layout.class_column : layout.class_column + layout.classes]
        scores = by_class.max(axis=1)
        if layout.objectness_column != ABSENT:
            scores = scores * table[:, layout.objectness_column]
        return scores, by_class.argmax(axis=1).astype(np.int32)

    def _keypoints(self, table: HostArray) -> HostArray:
        first, count, size = self._layout.keypoint_column, self._layout.keypoints, self._layout.keypoint_size
        keypoints = np.ones((len(table), count, 3), np.float32)
        keypoints[..., :size] = table[:, first : first + count * size].reshape(len(table), count, size)
        keypoints[~np.isfinite(keypoints).all(axis=2)] = 0
        return keypoints


def _corners(boxes: HostArray) -> HostArray:
    return np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2])


def _suppress(boxes: HostArray, classes: HostArray, settings: DetectorSettings) -> list[int]:
    """Greedy NMS over boxes that come best first."""
    areas = (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])
    kept: list[int] = []
    left = np.arange(len(boxes))
    while len(left) and len(kept) < settings.max_detections:
        best, left = int(left[0]), left[1:]
        kept.append(best)
        sides = (
            np.minimum(boxes[left, 2:], boxes[best, 2:]) - np.maximum(boxes[left, :2], boxes[best, :2])
        ).clip(0)
        shared = sides[:, 0] * sides[:, 1]
        overlaps = shared / (areas[best] + areas[left] - shared) > np.float32(settings.iou)
        left = left[~(overlaps & (classes[left] == classes[best]))]
    return kept


def _to_source(points: HostArray, box: Letterbox, window: Window) -> HostArray:
    points = np.divide(
        points - np.array([box.left, box.top], np.float32), np.array([box.ratio_x, box.ratio_y], np.float32)
    )
    return points.clip(0, np.array([window.width, window.height], np.float32))
