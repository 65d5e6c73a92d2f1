"""What goes into tracking and what comes out."""

from dataclasses import dataclass
from typing import NamedTuple

from ..core.settings import setting
from ..gpu.arrays import Array
from ..gpu.stage import StageSettings

MOST_TRACKED = 5000


@dataclass(frozen=True)
class TrackSettings(StageSettings):
    coast_time: float = setting(
        1.5, "Seconds for which an unseen track keeps its id.", between=(0, 60), live=True
    )
    max_tracks: int = setting(
        1000,
        "The most objects or people that are tracked, the largest or best first.",
        between=(1, MOST_TRACKED),
        live=True,
    )


class Moment(NamedTuple):
    time: float
    elapsed: float
    """Since the last frame."""


@dataclass(frozen=True)
class Tracks:
    """A row for each cluster or pose of the frame, in their order. Poses have only the first two."""

    ids: Array
    """int32 (m,): from 0 up, never used twice; -1 beyond `max_tracks`."""
    velocities: Array
    """float32: (m, 3) metres a second for clusters, (m, 2) pixels a second for poses.

    That of a cluster is exactly 0 unless it is `moving`.
    """
    moving: Array = None
    """bool (m,)."""
    age: Array = None
    """float32 (m,): seconds since it was first seen."""
    velocity_stddev: Array = None
    """float32 (m,): the velocity's uncertainty along each level axis, in metres a second."""
    heading: Array = None
    """float32 (m,): the yaw of the motion, from −π to π; while it is still, that of its box."""
    boxes: Array = None
    """float32 (m, 7): the clusters' boxes, which `remember_size` completes."""
    classes: Array = None
    """uint32 (m,): the clusters' classes; for a mover without one, what its size and speed make it."""
