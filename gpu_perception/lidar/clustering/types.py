"""What goes into clustering and what comes out."""

import math
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from ...core.errors import FrameError, SettingError
from ...core.settings import setting
from ...frames.ego_box import check_ego_box, ego_box_setting
from ...frames.labels import UNDERGROUND
from ...frames.viewpoints import Viewpoints
from ...gpu.arrays import Array, HostArray
from ...gpu.stage import LidarSettings
from .footprints import convex_hulls


@dataclass(frozen=True)
class ClusterSettings(LidarSettings):
    tolerance: float = setting(
        0.5,
        "Points nearer to each other than this, in metres, are one cluster.",
        between=(1e-6, 1e6),
        live=True,
    )
    min_points: int = setting(
        10, "Clusters with fewer points than this are dropped.", between=(0, 2**31 - 1), live=True
    )
    max_points: int = setting(
        0,
        "Clusters with more points than this are dropped and counted; 0: no limit.",
        between=(0, 2**31 - 1),
        live=True,
    )
    skip_ground: bool = setting(
        True,
        "Leave out the points whose label is in ground_labels, or is 999: from under the ground.",
        live=True,
    )
    split_by_label: bool = setting(False, "Join only points that have the same label.", live=True)
    use_height: bool = setting(
        True, "Measure the distances between points in 3D; if false, in the x-y plane.", live=True
    )
    max_range: float = setting(
        0.0,
        "Leave out points further than this, in metres, from the z axis; 0: no limit.",
        between=(0, 1e6),
        live=True,
    )
    min_height: float | None = setting(
        None, "Leave out points whose z, in metres, is below this.", between=(-1e6, 1e6), live=True
    )
    max_height: float | None = setting(
        None, "Leave out points whose z, in metres, is above this.", between=(-1e6, 1e6), live=True
    )
    ego_box: tuple[float, ...] = ego_box_setting()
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
    angular_tolerance: float = setting(
        0.0,
        "Far away, the tolerance grows to span this angle, in degrees, and min_points falls. "
        "Take a little more than the angle between two beams. 0: both are fixed.",
        between=(0, 20),
        live=True,
    )
    join_gap: float = setting(
        0.0,
        "Fragments of one thing are joined across a gap this wide, in metres, "
        "or twice as wide in a shadow. 0: never.",
        between=(0, 10),
        live=True,
    )
    cut_structure: bool = setting(
        False, "Cut what is too large to be a thing into straight pieces, of the class structure.", live=True
    )
    extend_to_ground: bool = setting(
        False, "Boxes that end less than 1 m above the ground reach down to it.", live=True
    )
    ego_radius: float = setting(
        0.0,
        "Drop flat clusters that float below the sensor, all within this radius in metres: "
        "the vehicle's own roof and bonnet. 0: none.",
        between=(0, 1000),
        live=True,
    )
    min_size: tuple[float, ...] = setting(
        (),
        "Drop clusters below this length or this height, in metres; empty: none.",
        between=(0, 1e6),
        live=True,
    )
    max_size: tuple[float, ...] = setting(
        (),
        "Drop and count clusters above this length or this height, in metres; empty: none.",
        between=(0, 1e6),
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
        check_ego_box(self.ego_box)
        for name, size in ("min_size", self.min_size), ("max_size", self.max_size):
            if len(size) not in (0, 2):
                raise SettingError(f"{name} must be a length and a height, not {list(size)}")
        if any(low > high for low, high in zip(*self.extent_limits, strict=True)):
            raise SettingError(f"max_size {list(self.max_size)} is below min_size {list(self.min_size)}")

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

    @property
    def extent_limits(self) -> tuple[tuple[float, ...], tuple[float, ...]]:
        return self.min_size or (0, 0), self.max_size or (math.inf, math.inf)

    @property
    def growth_range(self) -> float:
        """Where the tolerance starts to grow; 0: nowhere."""
        angle = math.radians(self.angular_tolerance)
        return min(self.tolerance / angle, 1e6) if angle else 0

    @property
    def is_plain(self) -> bool:
        """Whether the connected components are the clusters, with no more work on them."""
        shaping = (
            self.join_gap,
            self.cut_structure,
            self.extend_to_ground,
            self.ego_radius,
            self.min_size,
            self.max_size,
        )
        return not (self.angular_tolerance or any(shaping))


def _interval(low: float | None, high: float | None) -> tuple[float, float]:
    return -math.inf if low is None else low, math.inf if high is None else high


class Box(NamedTuple):
    """A row of `Clusters.boxes`."""

    x: float
    y: float
    z: float
    length: float
    width: float
    height: float
    yaw: float


class Sweep(NamedTuple):
    """What the sensor saw when the clusters were found. Motion and footprints come from it."""

    xyz: Array
    """float32 (3, n): every point, from the sensor, along the boxes' axes; NaN if it is invalid."""
    viewpoint: HostArray
    """Where the sensor is in the boxes' frame."""
    parted: Array
    """int32 (m,): 1 for a mover that was cut out of something larger."""
    shadows: HostArray
    """float32: the range of the nearest low obstacle in each sector around the sensor."""
    sensors: Viewpoints | None = None
    """Of a merged cloud, along the same axes. `viewpoint` is then their centre."""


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
    """How many clusters were dropped for being above `max_points` or `max_size`."""

    # No field, so that a copy with other boxes or labels does not keep it.
    sweep: ClassVar[Sweep | None] = None
    """None unless these come straight from the clusterer."""

    def with_sweep(self, sweep: Sweep) -> "Clusters":
        object.__setattr__(self, "sweep", sweep)
        return self

    def footprints(self) -> list[HostArray]:
        """Each cluster's convex hull from above: float32 (k, 2) corners, anticlockwise, on the host."""
        if not self.sweep:
            raise FrameError("footprints need the points, which only the clusterer's own result has")
        return convex_hulls(self.sweep.xyz, self.labels, len(self), self.sweep.viewpoint[:2])

    def __len__(self) -> int:
        return len(self.sizes)
