"""The connected components of "nearer than the tolerance" on the CPU, in time and memory near O(n).

As on the GPU, points go into cells so small that each is connected within itself. What is left is to
find one close pair of points for neighbouring cells, and most cells are joined by the first pair tried.
"""

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from ...frames.cloud import squared_length
from ...gpu.arrays import HostArray

_FAR = 2**26  # cells from the origin; see cell_index in grid.cuh
_CROWDED = 2**15  # a pair of cells with more pairs of points is searched by halving
_BATCH = 2**21  # pairs of points that are compared at once
_SHORT_SPAN = 2**16  # cells; a shorter axis needs no closing up

# Half of the 5 × 5 columns around a cell. The nearest come first, and leave little for the others to do.
_Offsets = list[tuple[int, int]]
_PASSES: list[_Offsets] = [
    [(0, 0), (0, 1), (1, 0)],
    [(1, -1), (1, 1), (0, 2), (2, 0)],
    [(1, -2), (1, 2), (2, -1), (2, 1), (2, -2), (2, 2)],
]


def connected_points(
    xyz: HostArray, groups: HostArray | None, tolerance: float, cells_per_metre: float
) -> HostArray:
    """The component of each point of a finite (3, n) array, numbered from 0 in no particular order.

    With `groups`, only points of the same group are joined.
    """
    if not xyz.shape[1]:
        return np.empty(0, np.int32)
    cells = _Cells(xyz, groups, cells_per_metre)
    limit = np.float32(tolerance) ** 2
    component = np.arange(len(cells.sizes), dtype=np.int32)
    for offsets in _PASSES:
        a, b = cells.neighbours(offsets, component)
        easy = squared_length(cells.middle.take(a, axis=1) - cells.middle.take(b, axis=1)) < limit
        component = _join(component, a[easy], b[easy])
        a, b = _apart(component, a, b)
        near = squared_length(_gap(*cells.bounds(a), *cells.bounds(b))) < limit
        a, b = a[near], b[near]
        touching = _have_close_points(cells, a, b, limit)
        component = _join(component, a[touching], b[touching])
    return component[cells.of_point]


class _Cells:
    """The occupied cells, by column and then upwards, with the points grouped by cell."""

    def __init__(self, xyz: HostArray, groups: HostArray | None, cells_per_metre: float) -> None:
        x, y, z = (_close_gaps(_cell_indices(axis, cells_per_metre)) for axis in xyz)
        if groups is not None:  # each gets a stretch of x of its own
            x = _close_gaps(groups.astype(np.int64) * (x.max() + 3) + x)
        self._y_span, self._z_span = int(y.max()) + 3, int(z.max()) + 3
        column = x * self._y_span + y
        fits = (int(column.max()) + 1) * self._z_span < 2**63
        order = np.argsort(column * self._z_span + z) if fits else np.lexsort((z, column))
        column, z = column[order], z[order]
        self.starts = np.flatnonzero(np.diff(column, prepend=0) | np.diff(z, prepend=0))
        self.sizes = np.diff(self.starts, append=len(order))
        self.of_point = np.empty_like(order)
        self.of_point[order] = np.repeat(np.arange(len(self.sizes)), self.sizes)

        column, self._z = column[self.starts], z[self.starts]
        self._column_starts = np.flatnonzero(np.diff(column, prepend=0))
        self._columns = column[self._column_starts]
        self._column_of = np.cumsum(np.diff(column, prepend=0) > 0) - 1
        self._keys = self._column_of * self._z_span + self._z

        self.points = xyz.take(order, axis=1)
        self._low = np.minimum.reduceat(self.points, self.starts, axis=1)
        self._high = np.maximum.reduceat(self.points, self.starts, axis=1)
        self.middle = self.points.take(self.starts + self.sizes // 2, axis=1)

    def members(self, cell: int) -> HostArray:
        return self.points[:, self.starts[cell] : self.starts[cell] + self.sizes[cell]]

    def bounds(self, cells: HostArray) -> tuple[HostArray, HostArray]:
        return self._low.take(cells, axis=1), self._high.take(cells, axis=1)

    def neighbours(self, offsets: _Offsets, component: HostArray) -> tuple[HostArray, HostArray]:
        """The pairs of cells not yet joined, in columns at these offsets and at most two apart in z."""
        lowest, highest = (
            bound.reduceat(component, self._column_starts) for bound in (np.minimum, np.maximum)
        )
        pairs = []
        for dx, dy in offsets:
            wanted = self._columns + dx * self._y_span + dy
            found = np.searchsorted(self._columns, wanted).clip(max=len(wanted) - 1)
            all_joined = (lowest == highest[found]) & (highest == lowest[found])
            a = np.flatnonzero(((self._columns[found] == wanted) & ~all_joined)[self._column_of])
            level = found[self._column_of[a]] * self._z_span + self._z[a]
            first = np.searchsorted(self._keys, level + (-2 if dx or dy else 1))
            pair, within = _expand(np.searchsorted(self._keys, level + 3) - first)
            pairs.append(_apart(component, a[pair], first[pair] + within))
        a, b = map(np.concatenate, zip(*pairs, strict=True))
        return a, b


def _cell_indices(values: HostArray, cells_per_metre: float) -> HostArray:
    scaled = values.astype(np.float64) * cells_per_metre
    far = np.abs(scaled) >= _FAR
    # Out there only equal coordinates are close, so each float gets a cell of its own.
    scaled[far] = np.copysign(2.0 * _FAR + np.abs(values[far]).view(np.int32), values[far])
    return np.floor(scaled).astype(np.int64)


def _close_gaps(indices: HostArray) -> HostArray:
    """Small indices, from 2 up, that are within two of each other just where the given ones are."""
    if indices.max() - indices.min() < _SHORT_SPAN:
        return indices - (indices.min() - 2)
    distinct, inverse = np.unique(indices, return_inverse=True)
    return (2 + np.cumsum(np.diff(distinct, prepend=distinct[0]).clip(max=3)))[inverse]


def _expand(counts: HostArray) -> tuple[HostArray, HostArray]:
    """Every (i, j) with j < counts[i]."""
    i = np.repeat(np.arange(len(counts)), counts)
    return i, np.arange(len(i)) - (np.cumsum(counts) - counts)[i]


def _apart(component: HostArray, a: HostArray, b: HostArray) -> tuple[HostArray, HostArray]:
    differ = component[a] != component[b]
    return a[differ], b[differ]


def _join(component: HostArray, a: HostArray, b: HostArray) -> HostArray:
    if not len(a):
        return component
    count = component.max() + 1
    links = coo_matrix((np.ones(len(a), bool), (component[a], component[b])), shape=(count, count))
    return connected_components(links, directed=False)[1][component]


def _gap(low_a: HostArray, high_a: HostArray, low_b: HostArray, high_b: HostArray) -> HostArray:
    """Between boxes, on each axis. Rounding is monotonic, so no two of their points come out nearer."""
    return np.maximum(np.maximum(low_b - high_a, low_a - high_b), 0)


def _have_close_points(cells: _Cells, a: HostArray, b: HostArray, limit: np.float32) -> HostArray:
    found = np.zeros(len(a), bool)
    work = cells.sizes[a] * cells.sizes[b]
    for i in np.flatnonzero(work > _CROWDED).tolist():
        found[i] = _search_by_halving(cells.members(a[i]), cells.members(b[i]), limit)

    small = np.flatnonzero(work <= _CROWDED)
    for batch in np.split(small, np.flatnonzero(np.diff(np.cumsum(work[small]) // _BATCH)) + 1):
        pair, within = _expand(cells.sizes[a[batch]])
        pair = batch[pair]
        points, other = cells.points.take(cells.starts[a[pair]] + within, axis=1), b[pair]
        facing = squared_length(_gap(points, points, *cells.bounds(other))) < limit
        pair, points, other = pair[facing], points.compress(facing, axis=1), other[facing]
        point, within = _expand(cells.sizes[other])
        others = cells.points.take(cells.starts[other[point]] + within, axis=1)
        close = squared_length(points.take(point, axis=1) - others) < limit
        found[pair[point[close]]] = True
    return found


def _search_by_halving(a: HostArray, b: HostArray, limit: np.float32) -> bool:
    """Whether two crowds have a close pair: drop what is far from the other's box, halve, repeat."""
    for _ in range(2):
        low, high = b.min(axis=1, keepdims=True), b.max(axis=1, keepdims=True)
        a, b = b, a[:, squared_length(_gap(a, a, low, high)) < limit]
        if not b.size:
            return False
    if squared_length(a[:, 0] - b[:, 0]) < limit:
        return True
    if a.shape[1] * b.shape[1] <= _CROWDED:
        return bool((squared_length(a[:, :, None] - b[:, None, :]) < limit).any())
    wider, other = (a, b) if np.ptp(a, axis=1).max() >= np.ptp(b, axis=1).max() else (b, a)
    half = wider.shape[1] // 2
    order = np.argpartition(wider[np.ptp(wider, axis=1).argmax()], half)
    return any(_search_by_halving(wider[:, part], other, limit) for part in (order[:half], order[half:]))
