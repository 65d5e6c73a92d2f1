"""The sizes and thresholds that both devices use. Lengths are in metres."""

from ...frames import grid
from ...gpu.source import float32_defines

UNKNOWN, FREE, OCCUPIED = grid.UNKNOWN, grid.FREE, grid.OCCUPIED

LONGEST_SIDE = 2048  # cells
LAYERS = 16  # of voxels between the two heights, which is the most that Nav2's voxel layer has
FARTHEST = 1e4  # coordinates are clamped to this

BEARINGS = 512
WIDEST_GAP = 3  # an empty bearing lies between two rays if it has returns within so many on both sides

# Drops are found along each bearing, in rings. They reach 38 m, since the foot of a stair shows only far off.
RINGS, NEAR_RINGS = 128, 64
NEAR_DEPTH, FAR_DEPTH = 0.1, 0.5
RAMP = 0.1  # the floor may fall so steeply; a wheelchair ramp has 1 in 12
ROUGHNESS = 0.03  # and by this much more, for the sensor's noise

CONSTANTS = float32_defines(globals())
"""The above, as the kernels' defines."""
