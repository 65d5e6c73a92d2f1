"""What goes into clustering and what comes out."""

import math
from dataclasses import dataclass

from ..errors import SettingError
from ..gpu.arrays import Array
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
    skip_ground: bool = setting(True, "Leave out the points whose label is in ground_labels.", live=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if 0 < self.max_points < self.min_points:
            raise SettingError(f"max_points ({self.max_points}) is below min_points ({self.min_points})")

    @property
    def cells_per_metre(self) -> float:
        """A cell's diagonal is just under the tolerance, so its points are connected despite rounding."""
        return 1.001 * math.sqrt(3) / self.tolerance

    @property
    def size_limits(self) -> tuple[int, int]:
        return max(self.min_points, 1), self.max_points or 2**31 - 1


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
    """float32 (m, 7): centre x, y, z, length, width, height, yaw."""
    classes: Array
    """uint32 (m,): the commonest input label, ties by the lowest; 0 without labels."""
    scores: Array
    """float32 (m,): that label's share of the points; 1 without labels."""
    oversized: int
    """How many clusters were dropped for having more than `max_points`."""

    def __len__(self) -> int:
        return len(self.sizes)
