"""A cloud from the named columns of a file."""

import numpy as np

from ..core.errors import FrameError
from ..frames import Cloud
from ..frames.cloud import MAX_POINTS
from ..gpu.arrays import HostArray

# The fields that the stages read by name. CloudCompare puts scalar_ in front of all but the coordinates.
_KNOWN = {"x", "y", "z", "intensity", "label", "height", "reflectivity"}


def check_limit(count: int) -> None:
    """Before the points are read."""
    if count > MAX_POINTS:
        raise FrameError(f"it has some {count:,} points, but the limit is {MAX_POINTS:,}")


def cloud_of_columns(columns: list[tuple[str, HostArray]], height: int = 1) -> Cloud:
    """Of two columns with one name, the first counts."""
    given = {name for name, _ in columns}
    named: dict[str, HostArray] = {}
    for name, values in columns:
        usual = name.lower().removeprefix("scalar_")
        named.setdefault(usual if usual in _KNOWN - given else name, values)
    count = len(columns[0][1]) if columns else 0
    points = np.empty(count, [(name, values.dtype.newbyteorder("=")) for name, values in named.items()])
    for name, values in named.items():
        points[name] = values
    return Cloud.from_array(points.reshape(height, -1) if height > 1 else points)
