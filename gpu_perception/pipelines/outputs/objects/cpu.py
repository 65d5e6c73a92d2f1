"""Detections and markers on the CPU: the counterpart of messages.cu."""

from itertools import compress
from typing import Any

import numpy as np

from ....frames.labels import STRUCTURE_NAME
from ....gpu.arrays import HostArray
from ....wire import Bytes
from ....wire.markers import ARROW, CUBE, TEXT, Markers, encode_markers
from ....wire.vision import encode_detections_3d, poses_and_sizes
from . import style
from .objects import Objects


class CpuPacker:
    def detections(self, objects: Objects) -> Bytes:
        found, ids = objects.clusters, objects.identities.texts
        return encode_detections_3d(
            objects.header, objects.boxes, found.centroids, objects.names, objects.scores, ids
        )

    def markers(self, objects: Objects, count: int) -> Bytes:
        """Of the first `count` objects."""
        boxes, texts = poses_and_sizes(objects.boxes[:count]), objects.captions[:count]
        boxes[:, 7:] = boxes[:, 7:].clip(style.THINNEST)
        ids, colours = objects.identities.numbers[:count], objects.identities.colours[:count]

        arrows = _arrows(boxes, objects.tracks.velocities[:count] if objects.tracks else np.zeros((count, 3)))
        moving = arrows[:, 7] >= style.SLOWEST_ARROW
        alphas = np.where(moving, style.MOVER_ALPHA, style.STILL_ALPHA if objects.tracks else style.BOX_ALPHA)
        text_alphas = np.where(moving | (objects.tracks is None), 1, style.STILL_TEXT_ALPHA)
        is_structure = np.array([name == STRUCTURE_NAME for name in objects.names[:count]], bool)
        alphas[is_structure] = text_alphas[is_structure] = style.STRUCTURE_ALPHA

        def some(namespace: str, kind: int, shapes: HostArray, shown: Any, alphas: HostArray) -> Markers:
            rows = np.array(shown, bool)
            own = [*compress(ids, rows)], shapes[rows], [*compress(colours, rows)], alphas[rows]
            return Markers(namespace, kind, *own)

        labels = some("labels", TEXT, _above(boxes), [*map(bool, texts)], text_alphas)
        groups = [
            Markers("boxes", CUBE, ids, boxes, colours, alphas),
            labels._replace(texts=[*filter(None, texts)]),
            some("velocities", ARROW, arrows, moving, np.ones(count)),
        ]
        return encode_markers(objects.header, groups)


def _above(boxes: HostArray) -> HostArray:
    places = boxes.copy()
    places[:, 2] += places[:, 9] / 2 + style.TEXT_HEIGHT
    places[:, 7:] = style.SPACE_WIDTH, style.TEXT_HEIGHT, style.TEXT_HEIGHT
    return places


def _arrows(boxes: HostArray, velocities: HostArray) -> HostArray:
    arrows, (vx, vy, _) = boxes.copy(), velocities.T.astype(np.float64)
    half_yaw = np.arctan2(vy, vx) / 2
    arrows[:, 5], arrows[:, 6] = np.sin(half_yaw), np.cos(half_yaw)
    arrows[:, 7], arrows[:, 8:] = np.hypot(vx, vy), style.ARROW_WIDTH
    return arrows
