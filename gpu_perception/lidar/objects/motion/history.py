"""What is known of each object from frame to frame, in the fixed frame. On the GPU, see track.cuh.

Places, directions and velocities on the level are complex numbers, x + iy, which turn by multiplication.
"""

import numpy as np

from ....gpu.arrays import HostArray
from ....tracking import model

LEVEL_BOX = np.dtype([("centre", complex), ("axis", complex), ("length", float), ("width", float)])
OBJECT = np.dtype(
    [
        ("id", int),
        ("frame", int),  # the last that it was seen in
        ("born_at", float),
        ("seen_at", float),
        ("box", LEVEL_BOX),  # with its remembered size
        ("velocity", complex),  # as filtered, even while it does not count as moving
        ("variance", float),
        ("belief", int),  # that it moves
        ("moving", bool),
        ("evidence_at", float),
    ],
    align=True,
)


class History:
    """The objects, in the order of their ids."""

    def __init__(self) -> None:
        self._objects = np.empty(0, OBJECT)
        self._frame, self._crowded = 0, 0

    def recall(self, ids: HostArray, time: float) -> HostArray:
        """A copy of each one's record. A new object's has no box yet."""
        known = self._objects["id"]
        new = ids[known.take(known.searchsorted(ids), mode="clip") != ids] if len(known) else ids
        if len(new):
            born = np.zeros(len(new), OBJECT)
            born["id"], born["born_at"], born["seen_at"] = new, time, time
            born["evidence_at"] = -np.inf
            self._add(born)
        return self._objects.take(self._objects["id"].searchsorted(ids))

    def store(self, objects: HostArray, time: float, coast_time: float) -> None:
        """Put back what `recall` gave, and now and then forget the objects whose tracks have ended."""
        self._frame += 1
        objects["frame"], objects["seen_at"] = self._frame, time
        self._objects.put(self._objects["id"].searchsorted(objects["id"]), objects)
        if len(self._objects) > self._crowded:
            recent = time - self._objects["seen_at"] <= coast_time + model.SLOWEST_FRAME
            recent &= self._frame - self._objects["frame"] <= model.MOST_MISSES
            self._objects = self._objects.compress(recent)
            self._crowded = len(self._objects) * 5 // 4

    def _add(self, born: HostArray) -> None:
        # As bytes, since NumPy joins records field by field.
        self._objects = np.frombuffer(bytearray().join([self._objects.data, born.data]), OBJECT)
        ids = self._objects["id"]
        if (ids[1:] < ids[:-1]).any():  # they have wrapped around, or one was hidden for long
            self._objects = self._objects.take(ids.argsort())
