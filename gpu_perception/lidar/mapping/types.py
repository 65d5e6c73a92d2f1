"""What goes into mapping and what comes out."""

import math
from dataclasses import dataclass

from ...core.errors import SettingError
from ...core.settings import setting
from ...frames import Grid, LaserScan
from ...frames.ego_box import check_ego_box, ego_box_setting
from ...gpu.arrays import HostArray
from ...gpu.stage import LidarSettings, floor_height_setting
from .constants import LAYERS, LONGEST_SIDE


@dataclass(frozen=True, kw_only=True)
class MapSettings(LidarSettings):
    map_range: float = setting(
        12.0, "How far the scan, the grid and the points reach, in metres.", between=(0.1, 1000), live=True
    )
    resolution: float = setting(0.05, "The side of a cell, in metres.", between=(0.005, 10), live=True)
    min_obstacle_height: float = setting(
        0.05,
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
        0.0,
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


@dataclass(frozen=True)
class ObstacleMap:
    """On the host, and in the frame that the transform leads to."""

    scan: LaserScan
    """From that frame's origin: each ray's nearest obstacle; inf if it was seen to be clear, NaN if not."""
    grid: Grid
    """Around the sensors."""
    points: HostArray
    """float32 (m, 4): x, y, z and the height above the ground of one obstacle point in each voxel."""
    ground: HostArray
    """Likewise, one ground point in each cell."""
