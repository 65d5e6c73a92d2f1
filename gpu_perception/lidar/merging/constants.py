"""The sizes and thresholds that both devices use. Lengths are in metres."""

from ...gpu.source import float32_defines

# A sensor's path through a sweep is this many poses, joined by straight lines. In a tenth of a second at
# 1 rad/s, that is off by 0.08 mm for each metre of range.
KNOTS = 5

SATURATED = 65535  # millimetres, which depth cameras give for "too far"
DEPTH_JUMP = 0.03  # of the depth; a flying pixel is further than this from the surfaces before and behind it
SPECKLE = 0.015  # radians; a speckle has no pixel at its own depth so far from it
SAME_DEPTH = 0.05  # of the depth

# The image in which snow is found. Rows are steps in the sine of the elevation, 0.36° at the horizon.
ROWS, COLUMNS = 320, 1024
WINDOW_ROWS, WINDOW_COLUMNS = 2, 3  # to each side
SAME_SURFACE, SAME_SURFACE_SLOPE = 0.02, 0.025
FEWEST_NEIGHBOURS = 2
MOST_NEARER = 3
FARTHEST = 1e4  # coordinates are clamped to this

CONSTANTS = float32_defines(globals())
"""The above, as the kernels' defines."""
