"""visualization_msgs/MarkerArray."""

import functools
import struct
from collections.abc import Sequence
from itertools import repeat
from typing import NamedTuple

import numpy as np

from ..gpu.arrays import HostArray
from .cdr import Bytes, Header, Writer, strings, words

ARROW, CUBE, LINE_STRIP, LINE_LIST, SPHERE_LIST, TEXT = 0, 1, 4, 5, 7, 9
_ADD = 0
_DELETE_ALL = words("", 0, 0, 3)  # namespace, id, type and action

_FOREVER = words(0, 0, False)  # lifetime; frame_locked
# colors; texture_resource; texture: header, format, data; uv_coordinates
_BEFORE_TEXT = words(0, "", Header(0, 0, b""), "", 0, 0)
# mesh_resource; mesh_file: filename, data; mesh_use_embedded_materials
_AFTER_TEXT = words("", "", 0, False)
_UP_TO_TEXT = _FOREVER + words(0) + _BEFORE_TEXT
_AFTER_POINTS = _BEFORE_TEXT + words("") + _AFTER_TEXT
_UNMOVED = np.eye(1, 10, 6)


class Markers(NamedTuple):
    """Markers of one namespace and type."""

    namespace: str
    kind: int
    ids: Sequence[int]
    shapes: HostArray
    """(m, 10): position, quaternion and scale."""
    colours: Sequence[int]
    """0xRRGGBB."""
    alpha: float | HostArray = 1
    """For all, or for each."""
    texts: Sequence[str] = ()
    points: Sequence[HostArray] = ()
    """For the list types, an (n, 3) array each."""


def encode_markers(header: Header, groups: Sequence[Markers]) -> Bytes:
    """The array starts by deleting what the last one showed."""
    writer, common = Writer(), words(header)
    writer.put("I", 1 + sum(len(group.ids) for group in groups))
    writer.rows(common, [_DELETE_ALL], _UNMOVED, [_without_text(0, 0)])
    for group in groups:
        name, alphas = words(group.namespace), np.full(len(group.ids), group.alpha).tolist()
        pack_front = struct.Struct(f"{len(name)}s 3i").pack
        fronts = list(map(pack_front, repeat(name), group.ids, repeat(group.kind), repeat(_ADD)))
        if group.points:  # lists of differing length, so one at a time
            for i, points in enumerate(group.points):
                back = _rgba(group.colours[i], alphas[i]) + _FOREVER + words(len(points))
                writer.rows(common, [fronts[i]], group.shapes[i : i + 1], [back])
                writer.put("d" * points.size + f"{len(_AFTER_POINTS)}s", *points.flat, _AFTER_POINTS)
        elif group.texts:
            parts = map(_rgba, group.colours, alphas), repeat(_UP_TO_TEXT), strings(group.texts)
            backs = map(b"".join, zip(*parts, repeat(_AFTER_TEXT)))
            writer.rows(common, fronts, group.shapes, list(backs))
        else:
            writer.rows(common, fronts, group.shapes, list(map(_without_text, group.colours, alphas)))
    return writer.finish()


@functools.lru_cache(maxsize=1024)
def _rgba(colour: int, alpha: float) -> bytes:
    return struct.pack("4f", *(part / 255 for part in colour.to_bytes(3, "big")), alpha)


@functools.lru_cache(maxsize=1024)
def _without_text(colour: int, alpha: float) -> bytes:
    return _rgba(colour, alpha) + _FOREVER + words(0) + _AFTER_POINTS
