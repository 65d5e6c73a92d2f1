"""visualization_msgs/MarkerArray."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..gpu.arrays import HostArray
from .cdr import Header, Writer, words

ARROW, CUBE, LINE_LIST, SPHERE_LIST, TEXT = 0, 1, 5, 7, 9
_ADD, _DELETE_ALL = 0, 3

_FOREVER = words(0, 0, False)  # lifetime; frame_locked
# colors; texture_resource; texture: header, format, data; uv_coordinates
_BEFORE_TEXT = words(0, "", Header(0, 0, b""), "", 0, 0)
# mesh_resource; mesh_file: filename, data; mesh_use_embedded_materials
_AFTER_TEXT = words("", "", 0, False)
_SHIFTS = np.array([16, 8, 0], np.uint32)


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


_CLEAR = Markers("", 0, np.zeros(1), np.eye(1, 10, 6), np.zeros(1, np.uint32), alpha=0)


def encode_markers(header: Header, groups: Sequence[Markers]) -> bytes:
    """The array starts by deleting what the last one showed."""
    writer = Writer()
    writer.put("I", 1 + sum(len(group.ids) for group in groups))
    for group in _CLEAR, *groups:
        count, action = len(group.ids), _DELETE_ALL if group is _CLEAR else _ADD
        rgba = np.full((count, 4), group.alpha, np.float32)
        rgba[:, :3] = (group.colours[:, None] >> _SHIFTS & 255) / 255
        name, kind = words(header, group.namespace), words(group.kind, action)
        ids, shapes = group.ids.astype(np.int32), np.asarray(group.shapes, np.float64)
        if group.points:  # lists of differing length, so one at a time
            for i, points in enumerate(group.points):
                listed = (points.astype(np.float64),) if len(points) else ()
                front = name, ids[i : i + 1], kind, shapes[i], rgba[i], _FOREVER + words(len(points))
                writer.rows(1, *front, *listed, _BEFORE_TEXT + words("") + _AFTER_TEXT)
        else:
            front = name, ids, kind, shapes, rgba, _FOREVER + words(0) + _BEFORE_TEXT
            writer.rows(count, *front, group.texts or words(""), _AFTER_TEXT)
    return writer.finish()
