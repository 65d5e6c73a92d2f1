"""From the memories to the results, in the map's frame: the counterpart of drawing.cuh."""

import numpy as np

from ...frames.sectors import pseudo_angle
from ...gpu.arrays import HostArray
from . import constants as c
from .bearings import Sights
from .cells import Cells
from .geometry import Geometry, scan_rays
from .types import MapSettings
from .window import Window, cell_middles, cells_at

_SHOWN = np.full(5, c.UNKNOWN, np.int8)
_SHOWN[[c.OPEN, c.FLOOR, c.HOLE]] = c.FREE, c.FREE, c.OCCUPIED


class Drawing:
    """Its `unseen` are the obstacles that only the memories have."""

    def __init__(self, cells: Cells, geometry: Geometry, window: Window, settings: MapSettings) -> None:
        self._cells, self._window, self._settings = cells, window, settings
        self._shift = np.array(geometry.shift, np.float32)[:, None]
        self._to_grid = np.array(geometry.to_grid, np.float32)[:, None]
        self._plane, self._rays = np.float32(geometry.plane), scan_rays(settings.scan_rays)

    def grid(self, seen: HostArray, unseen: HostArray) -> HostArray:
        x, y = cell_middles(self._settings) - self._to_grid
        grid = self._shown_at(x, y[:, None])
        cells = cells_at(np.hstack([seen[:2], unseen[:2]]) + self._to_grid, self._settings)
        grid.ravel()[cells[cells >= 0]] = c.OCCUPIED
        return grid

    def scan(self, xyz: HostArray, is_obstacle: HostArray, unseen: HostArray) -> HostArray:
        settings, count = self._settings, self._settings.scan_rays
        nearest, farthest = self._sights(xyz).extents(is_obstacle, count)
        remembered, _ = self._sights(unseen).extents(np.ones(unseen.shape[1], bool), count)
        with np.errstate(divide="ignore"):
            widths = np.minimum(
                np.float32(settings.mark_width) / remembered + 0.5, min(count // 8, c.WIDEST_MARK)
            )
        for step in range(int(widths.max()) + 1):
            wide = np.flatnonzero(widths >= step)
            for rays in (wide - step) % count, (wide + step) % count:
                nearest[rays] = np.minimum(nearest[rays], remembered[wide])

        is_clear = (farthest > 0) & (farthest >= np.float32(settings.clear_range))
        has_obstacle = nearest < np.float32(settings.map_range)
        doubtful = np.flatnonzero(~is_clear & ~has_obstacle)
        ranges = cell_middles(settings)[: settings.clear_cells]
        x, y = self._rays.directions[:, doubtful, None] * ranges - self._shift[:2, None]
        is_clear[doubtful] = (self._shown_at(x, y) == c.FREE).all(axis=1)
        return np.where(has_obstacle, nearest, np.where(is_clear, np.float32("inf"), np.float32("nan")))

    def points(self, columns: HostArray) -> HostArray:
        return np.column_stack([*(columns[:3] + self._shift), columns[3]])

    def _shown_at(self, x: HostArray, y: HostArray) -> HostArray:
        return _SHOWN.take(self._cells.states).take(
            self._window.cells_of((x, y, self._plane), self._settings)
        )

    def _sights(self, xyz: HostArray) -> Sights:
        (x, y), (edges, first, _) = xyz[:2] + self._shift[:2], self._rays
        rays = (np.searchsorted(edges, pseudo_angle(x, y), "right") + first) % len(edges)
        return Sights(rays, np.sqrt(x * x + y * y))
