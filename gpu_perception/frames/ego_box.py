"""The box around the robot's own body, which several stages leave out."""

from typing import Any

import numpy as np

from ..core.errors import SettingError
from ..core.settings import setting
from ..gpu.arrays import HostArray


def ego_box_setting() -> Any:
    description = "Leave out the robot itself: min x, y, z, then max x, y, z; empty: none."
    return setting((), description, between=(-1e6, 1e6), live=True)


def check_ego_box(box: tuple[float, ...]) -> None:
    if box and not (len(box) == 6 and all(box[axis] < box[axis + 3] for axis in range(3))):
        raise SettingError(f"ego_box must be min x, y, z and then a greater max x, y, z, not {list(box)}")


def in_ego_box(xyz: HostArray, box: tuple[float, ...]) -> HostArray:
    low, high = np.array(box, np.float32).reshape(2, 3, 1)
    return ((xyz >= low) & (xyz <= high)).all(axis=0)
