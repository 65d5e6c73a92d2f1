"""What goes into segmentation and what comes out."""

from dataclasses import dataclass

from ...core.errors import SettingError
from ...core.settings import setting
from ...frames import Cloud
from ...frames.labels import UNDERGROUND
from ...gpu.arrays import Array
from ...gpu.stage import LidarSettings, floor_height_setting
from ...inference import NetworkSettings


@dataclass(frozen=True)
class SegmenterSettings(LidarSettings, NetworkSettings):
    model: str = setting(
        "", "A RangeNet++ model folder, on disk or as hf://; empty: find the ground by geometry."
    )
    intensity_field: str = setting(
        "", "The field that the network takes as intensity; empty: the usual names."
    )
    intensity_scale: float = setting(
        0.0,
        "The factor that brings intensity to between 0 and 1; 0: chosen from the data.",
        between=(0, 1e6),
        live=True,
    )
    use_knn: bool | None = setting(
        None, "Clean the network's labels up by a kNN vote of near points; unset: as the model says."
    )
    knn: int | None = setting(
        None, "The number of points in the kNN vote; unset: as the model says.", between=(1, 64)
    )
    search: int | None = setting(
        None,
        "The odd side, in pixels, of the window that kNN searches; unset: as the model says.",
        between=(1, 15),
    )
    sigma: float | None = setting(
        None,
        "The width, in pixels, of the Gaussian by which kNN favours near pixels; unset: as the model says.",
        between=(0.01, 100),
    )
    cutoff: float | None = setting(
        None,
        "Points further than this, in metres, have no kNN vote; 0: no limit; unset: as the model says.",
        between=(0, 1e6),
    )
    max_slope: float = setting(
        0.2,
        "How steeply the ground may rise or fall where it is not seen, in metres a metre.",
        between=(0, 2),
        live=True,
    )
    ground_thickness: float = setting(
        0.18,
        "Without a model: points up to this height, in metres, are ground; less beside obstacles.",
        between=(0, 2),
        live=True,
    )
    floor_height: float | None = floor_height_setting()
    remember_floor: bool = setting(
        False, "Without floor_height, go by the floor that was seen earlier. On with a mapper.", live=True
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.search and self.search % 2 == 0:
            raise SettingError(f"search must be odd, not {self.search}")

    def intensity_of(self, cloud: Cloud) -> str | None:
        """The name of its intensity field."""
        return self.intensity_field or cloud.intensity_name


@dataclass(frozen=True)
class Segmentation:
    """Each array has a row for every input point."""

    labels: Array
    """uint32: the data set's id; 0 for an invalid point."""
    scores: Array
    """float32: the network's probability for that label; 1 in geometric mode; 0 for an invalid point."""
    ground: Array
    """bool: the point is valid and its label is in `ground_labels`."""
    valid: Array
    """bool: the point is finite and at least `min_range` away."""
    probabilities: Array | None = None
    """float32 (n, classes), on request: all of them, in the order of `LidarSegmenter.class_labels`."""
    heights: Array = None
    """float32: metres above the ground; NaN for an invalid point, and for all if no ground is in sight."""

    @property
    def obstacles(self) -> Array:
        """bool: the point is valid, and neither ground nor from well under it."""
        return self.valid & ~self.ground & (self.labels != UNDERGROUND)
