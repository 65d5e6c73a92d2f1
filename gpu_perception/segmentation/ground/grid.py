"""The polar grid and the thresholds that both devices use.

1. Each cell takes the height of its lowest point. It is upright if something stands in it, else flat.
2. The ground under the sensor is the median of each sector's first flat cell, so the mounting height
   need not be known.
3. All sectors are swept outwards, ring by ring, each with a corridor of heights that the ground may have.
   The corridor widens by `max_slope` over unseen stretches and closes on each flat cell that is accepted.
   Neighbouring sectors lower its ceiling, which keeps far cars from passing as hills. Its floor keeps
   reflections under the road from dragging the ground down.
4. Cells that were not accepted take the mean of accepted cells nearby. Points near that surface are ground.

Heights are whole millimetres and cells need only exactly rounded operations, so both devices agree.
"""

import functools

import numpy as np

from ...gpu.arrays import HostArray

RINGS, SECTORS = 192, 256

# Ring = (√(r + 6 m) − √6 m) × RING_SCALE: 0.25 m deep at the sensor, 1.2 m at the last one, 144 m away.
RING_OFFSET = 6
RING_SCALE = 20

HEIGHT_LIMIT = 10_000_000  # heights are clamped to ± this, then shifted by it to be positive
NO_POINT = 2**30
KERB = 100  # what the ground may rise from one cell to the next, beyond its slope
UPRIGHT_FROM, UPRIGHT_TO = 300, 2000  # above the lowest point; higher things are overhangs
FILL_RADIUS = 2  # cells

CONSTANTS = {name: value for name, value in dict(globals()).items() if name.isupper()}
"""The above, as the kernels' defines."""


@functools.lru_cache(maxsize=4)
def rises(max_slope: float) -> tuple[HostArray, HostArray]:
    """For each ring, what the ground may rise from the ring before, and from the next sector."""
    radii = ((np.arange(RINGS) + 0.5) / RING_SCALE + np.sqrt(RING_OFFSET)) ** 2 - RING_OFFSET
    outwards, sideways = np.diff(radii, prepend=0), radii * 2 * np.pi / SECTORS
    outwards, sideways = np.rint(1000 * max_slope * np.array([outwards, sideways])).astype(np.int32)
    return outwards, sideways


def thicknesses(ground_thickness: float) -> tuple[int, int]:
    """In a flat cell, and in an upright one, where the foot of the object is better kept."""
    return round(1000 * ground_thickness), round(550 * ground_thickness)
