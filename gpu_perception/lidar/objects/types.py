"""The settings of the tracker for clusters."""

from dataclasses import dataclass

from ...core.settings import setting
from ...tracking import TrackSettings


@dataclass(frozen=True)
class ObjectTrackSettings(TrackSettings):
    remember_size: bool = setting(
        False, "A vehicle's box keeps the size that was seen earlier along its track.", live=True
    )
