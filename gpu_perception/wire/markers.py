"""visualization_msgs/MarkerArray."""

import functools
import itertools
import struct
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..gpu.arrays import HostArray
from .cdr import Bytes, Header, Writer, cells, strings, words

ARROW, CUBE, LINE_LIST, SPHERE_LIST, TEXT = 0, 1, 5, 7, 9
_ADD, _DELETE_ALL = 0, 3

_FOREVER = words(0, 0, False)  # lifetime; frame_locked
# colors; texture_resource; texture: header, format, data; uv_coordinates
_BEFORE_TEXT = words(0, "", Header(0, 0, b""), "", 0, 0)
# mesh_resource; mesh_file: filename, data; mesh_use_embedded_materials
_AFTER_TEXT = words("", "", 0, False)
_NO_TEXT = words("")
_AFTER_POINTS = _BEFORE_TEXT + _NO_TEXT + _AFTER_TEXT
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
    writer, no_points = Writer(), _FOREVER + words(0) + _BEFORE_TEXT
    writer.put("I", 1 + sum(len(group.ids) for group in groups))
    clear = words(header, "", 0, 0, _DELETE_ALL)
    writer.rows([clear], _UNMOVED, [_rgba(0, 0) + no_points + _NO_TEXT + _AFTER_TEXT])
    for group in groups:
        name, kind, ids = words(header, group.namespace), words(group.kind, _ADD), cells(group.ids, np.int32)
        colours = list(map(_rgba, group.colours.tolist(), itertools.repeat(group.alpha)))
        if group.points:
            for i, points in enumerate(group.points):
                after = colours[i] + _FOREVER + words(len(points))
                writer.rows([name + ids[i] + kind], group.shapes[i : i + 1], [after])
                writer.rows([], points, [])
                writer.put(f"{len(_AFTER_POINTS)}s", _AFTER_POINTS)
        else:
            texts = strings(group.texts) or _NO_TEXT
            writer.rows([name, ids, kind], group.shapes, [colours, no_points, texts, _AFTER_TEXT])
    return writer.finish()


@functools.lru_cache(maxsize=1024)
def _rgba(colour: int, alpha: float) -> bytes:
    return struct.pack("4f", *(part / 255 for part in colour.to_bytes(3, "big")), alpha)
