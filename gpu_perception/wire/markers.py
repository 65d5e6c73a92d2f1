"""visualization_msgs/MarkerArray."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..gpu.arrays import HostArray
from .cdr import HEADER, Header, Writer, text

ARROW, CUBE, LINE_LIST, SPHERE_LIST, TEXT = 0, 1, 5, 7, 9
_ADD, _DELETE_ALL = 0, 3

# ns, id, type, action, pose and scale, color, lifetime, frame_locked, the count of points
_FRONT = f"{HEADER} $iii 10d 4f 8x x I"
# colors; texture_resource; texture (header, format, data); uv_coordinates; text; the mesh's members
_BACK = f"I $ {HEADER}$I I $ $ $I x"
_MARKER = f"{_FRONT} {_BACK}"
_EMPTY = text("")
_BEFORE_TEXT = (0, _EMPTY, 0, 0, _EMPTY, _EMPTY, 0, 0)
_AFTER_TEXT = (_EMPTY, _EMPTY, 0)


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


def encode_markers(header: Header, groups: Sequence[Markers]) -> bytes:
    """The array starts by deleting what the last one showed."""
    writer, stamp = Writer(), header.values
    writer.put("I", 1 + sum(len(group.ids) for group in groups))
    nothing = (0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0)
    writer.put(_MARKER, *stamp, _EMPTY, 0, 0, _DELETE_ALL, *nothing, *_BEFORE_TEXT, _EMPTY, *_AFTER_TEXT)
    for group in groups:
        count = len(group.ids)
        rgb = (group.colours[:, None] >> np.array([16, 8, 0], np.uint32) & 255) / 255
        rows = np.column_stack([group.shapes, rgb, np.full(count, group.alpha)]).tolist()
        front, texts = (*stamp, text(group.namespace)), map(text, group.texts or [""] * count)
        lists = [points.ravel().tolist() for points in group.points] or [[]] * count
        for identity, numbers, words, points in zip(group.ids.tolist(), rows, texts, lists, strict=True):
            form = f"{_FRONT} {len(points)}d {_BACK}" if points else _MARKER
            back = (*points, *_BEFORE_TEXT, words, *_AFTER_TEXT)
            writer.put(form, *front, identity, group.kind, _ADD, *numbers, len(points) // 3, *back)
    return writer.finish()
