"""What goes into mapping and what comes out."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from ...core.errors import SettingError
from ...core.settings import setting
from ...frames import Grid, LaserScan
from ...frames.ego_box import check_ego_box, ego_box_setting
from ...gpu.arrays import HostArray
from ...gpu.stage import LidarSettings, floor_height_setting
from .constants import EDGE_DEPTH, LAYERS, LONGEST_SIDE, MARK_WIDTH, REACH


@dataclass(frozen=True, kw_only=True)
class MapSettings(LidarSettings):
    map_range: float = setting(
        12.0, "How far the scan, the grid and the points reach, in metres.", between=(0.1, 1000), live=True
    )
    resolution: float = setting(0.05, "The side of a cell, in metres.", between=(0.005, 10), live=True)
    min_obstacle_height: float = setting(
        0.04,
        "What is less than this, in metres, above the ground is no obstacle.",
        between=(0, 100),
        live=True,
    )
    max_obstacle_height: float = setting(
        2.0,
        "The robot passes under what is more than this, in metres, above the ground.",
        between=(0, 100),
        live=True,
    )
    scan_rays: int = setting(720, "The rays of the scan's full circle.", between=(4, 16384), live=True)
    clear_range: float = setting(
        3.0,
        "A ray without an obstacle is inf if it was seen to be free this far, in metres, and else NaN.",
        between=(0, 1000),
        live=True,
    )
    min_drop: float = setting(
        0.1,
        "Where the floor falls by more than this, in metres, its edge is an obstacle; 0: never.",
        between=(0, 100),
        live=True,
    )
    ego_box: tuple[float, ...] = ego_box_setting()
    floor_height: float | None = floor_height_setting()

    def __post_init__(self) -> None:
        super().__post_init__()
        check_ego_box(self.ego_box)
        low, high = self.min_obstacle_height, self.max_obstacle_height
        if high < low + 0.01:
            raise SettingError(f"max_obstacle_height ({high}) must be above min_obstacle_height ({low})")
        if self.side > LONGEST_SIDE:
            raise SettingError(
                f"map_range {self.map_range} at resolution {self.resolution} makes a grid {self.side} cells "
                f"wide, and the most is {LONGEST_SIDE}"
            )

    @property
    def side(self) -> int:
        """The grid's, in cells."""
        return 2 * math.ceil(self.map_range / self.resolution - 1e-6)

    @property
    def layers_per_metre(self) -> float:
        return LAYERS / (self.max_obstacle_height - self.min_obstacle_height)

    @property
    def block_side(self) -> int:
        """In cells."""
        return max(round(REACH / self.resolution), 1)

    @property
    def blocks(self) -> int:
        """Along the grid's side."""
        return math.ceil(self.side / self.block_side)

    @property
    def edge_depth(self) -> float:
        """Of the band that marks a drop. A thinner one would have gaps."""
        return max(EDGE_DEPTH, 1.5 * self.resolution)

    @property
    def mark_width(self) -> float:
        """The rays to each side that a remembered mark covers at 1 m."""
        return MARK_WIDTH * self.resolution * self.scan_rays / (2 * math.pi)

    @property
    def clear_cells(self) -> int:
        return min(max(round(self.clear_range / self.resolution), 1), self.side)


class Drawn(NamedTuple):
    """What a device gives for an `ObstacleMap`."""

    ranges: HostArray
    cells: HostArray
    points: HostArray
    ground: HostArray
    rays: int


@dataclass(frozen=True)
class ObstacleMap:
    """On the host."""

    scan: LaserScan
    """From that frame's origin: each ray's nearest obstacle; inf if it was seen to be clear, NaN if not."""
    grid: Grid
    """Around the sensors."""
    points: HostArray
    """float32 (m, 4): x, y, z and the height above the ground of one obstacle point in each voxel."""
    ground: HostArray
    """Likewise, one of this cloud's ground points in each cell."""
    rays: int
    """How many points and open rays of this frame counted. With none, the map is only memory."""
