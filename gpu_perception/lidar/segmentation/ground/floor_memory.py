"""The floor that was seen earlier. A robot's sensors stay at their height above it."""

from ....frames import Transform
from . import constants as c
from .assumptions import ALL_AROUND, Findings, sensor_height

_SMOOTHING = 0.1


class FloorMemory:
    def __init__(self) -> None:
        self._height: float | None = None
        self._votes = 0  # the frames that showed it, less those that showed only a lower level
        self._is_doubted = False

    @property
    def height(self) -> float | None:
        """None while it is not to be trusted."""
        return None if self._is_doubted else self._height

    def learn(self, found: Findings, transform: Transform | None) -> None:
        """A higher level is a table, unless it lies all around. A lower one may be the foot of a stair."""
        if not found.inliers:
            self._is_doubted = False
            return
        seen = found.seen_height + sensor_height(transform)
        rise = 0 if self._height is None else seen - self._height
        is_higher = rise > c.FLOOR_TOLERANCE
        self._is_doubted = not found.seen_level or rise < -c.FLOOR_TOLERANCE
        if is_higher and found.inliers <= ALL_AROUND:
            self._is_doubted = False
        elif found.seen_level:
            self._votes += -1 if self._is_doubted else 1
            if self._height is not None and not is_higher and self._votes > 0:
                self._height += 0 if self._is_doubted else _SMOOTHING * rise
            elif seen <= c.HIGHEST_PLANE:
                self._height, self._votes, self._is_doubted = seen, 1, False
