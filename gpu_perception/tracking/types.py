"""What goes into tracking and what comes out."""

from dataclasses import dataclass

from ..gpu.arrays import Array
from ..settings import Settings, setting


@dataclass(frozen=True)
class TrackSettings(Settings):
    coast_time: float = setting(
        1.5, "Seconds for which an unseen track keeps its id.", between=(0, 60), live=True
    )
    max_tracks: int = setting(
        1000, "Only so many of the largest or best are tracked.", between=(1, 5000), live=True
    )


@dataclass(frozen=True)
class Tracks:
    """A row for each cluster or pose of the frame, in their order."""

    ids: Array
    """int32 (m,): from 0 up, never used twice; -1 beyond `max_tracks`."""
    velocities: Array
    """float32: (m, 3) metres a second for clusters, (m, 2) pixels a second for poses."""
