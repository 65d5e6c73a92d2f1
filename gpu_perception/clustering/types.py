"""What goes into clustering and what comes out."""

import math
from dataclasses import dataclass

from ..errors import SettingError
from ..gpu.arrays import Array
from ..labels import UNDERGROUND
from ..settings import setting
from ..stage import LidarSettings


@dataclass(frozen=True)
class ClusterSettings(LidarSettings):
    tolerance: float = setting(
        0.5,
        "Points nearer to each other than this, in metres, are one cluster.",
        between=(1e-6, 1e6),
        live=True,
    )
    min_points: int = setting(10, "Smaller clusters are dropped.", between=(0, 2**31 - 1), live=True)
    max_points: int = setting(
        0, "Larger clusters are dropped and counted; 0: no limit.", between=(0, 2**31 - 1), live=True
    )
    skip_ground: bool = setting(
        True,
        "Leave out the points whose label is in ground_labels, or is 999: from under the ground.",
        live=True,
    )
    split_by_label: bool = setting(False, "Join only points that have the same label.", live=True)
    use_height: bool = setting(True, "If false, distances are measured in the x-y plane.", live=True)
    max_range: float = setting(
        0.0,
        "Leave out points further than this, in metres, from the z axis; 0: no limit.",
        between=(0, 1e6),
        live=True,
    )
    min_height: float | None = setting(
        None, "Leave out points whose z is below this.", between=(-1e6, 1e6), live=True
    )
    max_height: float | None = setting(
        None, "Leave out points whose z is above this.", between=(-1e6, 1e6), live=True
    )
    ego_box: tuple[float, ...] = setting(
        (),
        "Leave out the robot itself: min x, y, z, then max x, y, z; empty: none.",
        between=(-1e6, 1e6),
        live=True,
    )
    min_height_above_ground: float | None = setting(
        None,
        "Leave out points that are less than this, in metres, above the ground.",
        between=(-1e6, 1e6),
        live=True,
    )
    max_height_above_ground: float | None = setting(
        None,
        "Leave out points that are more than this, in metres, above the ground: ceilings, branches.",
        between=(-1e6, 1e6),
        live=True,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if 0 < self.max_points < self.min_points:
            raise SettingError(f"max_points ({self.max_points}) is below min_points ({self.min_points})")
        if self.heights[0] > self.heights[1]:
            raise SettingError(f"max_height ({self.max_height}) is below min_height ({self.min_height})")
        low, high = self.heights_above_ground
        if low > high:
            raise SettingError(f"max_height_above_ground ({high}) is below min_height_above_ground ({low})")
        box = self.ego_box
        if box and not (len(box) == 6 and all(box[axis] < box[axis + 3] for axis in range(3))):
            raise SettingError(f"ego_box must be min x, y, z and then a greater max x, y, z, not {list(box)}")

    @property
    def heights(self) -> tuple[float, float]:
        return _interval(self.min_height, self.max_height)

    @property
    def heights_above_ground(self) -> tuple[float, float]:
        return _interval(self.min_height_above_ground, self.max_height_above_ground)

    @property
    def skipped_labels(self) -> tuple[int, ...]:
        return (*self.ground_labels, UNDERGROUND) if self.skip_ground else ()

    @property
    def cells_per_metre(self) -> float:
        """A cell's diagonal is just under the tolerance, so its points are connected despite rounding."""
        return 1.001 * math.sqrt(3) / self.tolerance

    @property
    def size_limits(self) -> tuple[int, int]:
        return max(self.min_points, 1), self.max_points or 2**31 - 1


def _interval(low: float | None, high: float | None) -> tuple[float, float]:
    return -math.inf if low is None else low, math.inf if high is None else high


@dataclass(frozen=True)
class Clusters:
    """Clusters are numbered from the largest down, ties by their lowest point index."""

    labels: Array
    """int32 (n,): each point's cluster, or -1."""
    sizes: Array
    """int32 (m,)."""
    centroids: Array
    """float32 (m, 3)."""
    boxes: Array
    """float32 (m, 7): centre x, y, z, length, width, height, yaw. Length ≥ width; −π/2 ≤ yaw < π/2."""
    classes: Array
    """uint32 (m,): the commonest input label, ties by the lowest; 0 without labels."""
    scores: Array
    """float32 (m,): that label's share of the points; 1 without labels."""
    oversized: int
    """How many clusters were dropped for having more than `max_points`."""

    def __len__(self) -> int:
        return len(self.sizes)
