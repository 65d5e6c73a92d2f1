"""visualization_msgs/MarkerArray."""

import functools
import struct
from collections.abc import Sequence
from itertools import repeat
from typing import NamedTuple

import numpy as np

from ..gpu.arrays import HostArray
from .cdr import Bytes, Header, Writer, words

ARROW, CUBE, LINE_LIST, SPHERE_LIST, TEXT = 0, 1, 5, 7, 9
_ADD = 0
_DELETE_ALL = words("", 0, 0, 3)  # namespace, id, type and action

_FOREVER = words(0, 0, False)  # lifetime; frame_locked
# colors; texture_resource; texture: header, format, data; uv_coordinates
_BEFORE_TEXT = words(0, "", Header(0, 0, b""), "", 0, 0)
# mesh_resource; mesh_file: filename, data; mesh_use_embedded_materials
_AFTER_TEXT = words("", "", 0, False)
_UNMOVED = np.eye(1, 10, 6)


class Markers(NamedTuple):
    """Markers of one namespace and type."""

    namespace: str
    kind: int
    ids: HostArray
    shapes: HostArray
    """(m, 10): position, quaternion and scale."""
    colours: HostArray
    """(m,) 0xRRGGBB."""
    alpha: float = 1
    texts: Sequence[str] = ()
    points: Sequence[HostArray] = ()
    """For the list types, an (n, 3) array each."""


def encode_markers(header: Header, groups: Sequence[Markers]) -> Bytes:
    """The array starts by deleting what the last one showed."""
    writer, common = Writer(), words(header)
    writer.put("I", 1 + sum(len(group.ids) for group in groups))
    writer.rows(common, [_DELETE_ALL], _UNMOVED, [_back(0, 0, "")])
    for group in groups:
        fronts = list(map(_front, repeat(group.namespace), group.ids.tolist(), repeat(group.kind)))
        colours = group.colours.tolist()
        if not group.points:
            backs = map(_back, colours, repeat(group.alpha), group.texts or repeat(""))
            writer.rows(common, fronts, group.shapes, list(backs))
        for i, points in enumerate(group.points):  # lists of differing length, so one at a time
            back = _before_points(colours[i], group.alpha, len(points))
            writer.rows(common, [fronts[i]], group.shapes[i : i + 1], [back])
            rest = _after_points("")
            writer.put("d" * points.size + f"{len(rest)}s", *points.flat, rest)
    return writer.finish()


@functools.lru_cache(maxsize=8192)  # a track's markers differ only in their shape from frame to frame
def _front(namespace: str, identity: int, kind: int) -> bytes:
    return words(namespace, identity, kind, _ADD)


@functools.lru_cache(maxsize=8192)
def _back(colour: int, alpha: float, text: str) -> bytes:
    return _before_points(colour, alpha, 0) + _after_points(text)


def _before_points(colour: int, alpha: float, count: int) -> bytes:
    rgba = struct.pack("4f", *(part / 255 for part in colour.to_bytes(3, "big")), alpha)
    return rgba + _FOREVER + words(count)


def _after_points(text: str) -> bytes:
    return _BEFORE_TEXT + words(text) + _AFTER_TEXT
