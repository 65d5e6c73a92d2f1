"""A cloud from the named columns of a file."""

import numpy as np

from ..frames import Cloud
from ..gpu.arrays import HostArray

# The fields that the stages read by name. CloudCompare puts scalar_ in front of all but the coordinates.
_KNOWN = {"x", "y", "z", "intensity", "label", "height", "reflectivity"}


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
