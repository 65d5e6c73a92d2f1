"""The sizes and thresholds that both devices use. Lengths are in metres, and slopes in metres a metre."""

from ...frames import grid
from ...gpu.source import float32_defines

UNKNOWN, FREE, OCCUPIED = grid.UNKNOWN, grid.FREE, grid.OCCUPIED

LONGEST_SIDE = 2048  # cells
LAYERS = 16  # of voxels between the two heights
FARTHEST = 1e4  # coordinates are clamped to this

BEARINGS = 512
WIDEST_GAP = 3  # an empty bearing or pixel lies between two rays if it has one within so many on both sides

# Drops are found along each bearing, in rings. They reach 38 m, since the foot of a stair shows only far off.
RINGS, NEAR_RINGS = 128, 64
NEAR_DEPTH, FAR_DEPTH = 0.1, 0.5
RAMP = 0.1  # the floor may fall so steeply; a wheelchair ramp has 1 in 12
CREST = 0.2  # and so steeply if it goes on falling, since the robot may be on the way up
LEVEL = 0.04
ROUGHNESS = 0.03  # for the sensor's noise
UPRIGHT = 0.15  # returns that span so much within a ring lie on a wall
EDGE_DOUBT = 1.0  # an edge is marked at most this far before the first ray that found no floor
EDGE_DEPTH = 0.15  # and this far behind it

# The range images. Rows are steps in the sine of the elevation, 0.22° at the horizon.
ROWS, COLUMNS = 512, 1024
SUBROWS = 256  # a pixel keeps its ray's elevation so much more finely
BEAM_GAP = 24  # rows; the most that there are between two beams
RANGE_NOISE, RANGE_NOISE_SLOPE = 0.05, 0.01  # a ray has passed a mark if it ends so far behind
AIM, AIM_SLOPE = 0.005, 0.0015  # and has gone through it if it came so near
SOIL = 0.05  # a ray to the ground also clears so far under it, where a drifting pose may have put marks

# The marks.
PLANAR_SPAN, PLANAR_SPAN_SLOPE = 0.03, 0.02  # what a 2D laser hits is taken to reach so far up and down
TALL = 0.1  # something has left if marks over such a height have gone, and no ray has just grazed a table
VIEW_MARGIN = 8  # and if they lay so many columns within a view, so that it has not just slipped out
REACH = 0.2  # the side of the blocks within which unseen marks go with one that has left
AIRBORNE = 0.5  # a return this high, or with room for a beam under it, must stand on something
TICKS = 64  # a second
SLACK = 32  # ticks by which the parts of one thing may differ in when they were seen
MARK_WIDTH = 0.75  # cells to each side, so that the scan does not slip between remembered marks
WIDEST_MARK = 128  # rays to each side

# What is remembered of a cell. Rays have passed over an OPEN one, and over a drop to a HIDDEN one.
UNSEEN, OPEN, FLOOR, HIDDEN, HOLE = range(5)

CONSTANTS = float32_defines(globals())
"""The above, as the kernels' defines."""
