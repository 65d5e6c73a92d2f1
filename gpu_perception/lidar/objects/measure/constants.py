"""The thresholds that both devices use. Lengths are metres, times seconds."""

from ....gpu.source import float32_defines
from ....tracking.model import SLOWEST_FRAME
from ...clustering.whole import constants as clustering

KEYFRAMES = 7
KEYFRAME_SPACING = 0.08
OLDEST_KEYFRAME = SLOWEST_FRAME
FARTHEST, FEWEST_POINTS = clustering.FARTHEST, clustering.FEWEST_POINTS

# The image. Its rows are steps in the sine of the elevation, 0.36° at the horizon.
ROWS, COLUMNS = 320, 1024
# A direction is free as far as the nearest return in the smallest of these windows that has returns in all
# four quadrants. So neither an edge nor a gap between beams is seen through. Half-widths and half-heights.
WINDOWS = (1, 1), (2, 2), (4, 4), (8, 7)
PLANAR_ROWS = 4  # a sensor that fills no more is a 2D laser
# A direction without any return in the widest is a void, such as the sky. It may just be out of view.
# So it counts only for an object that has both left and entered one, and is at most this share of its range.
COMPACT = 0.6
MARGIN, MARGIN_SLOPE = 0.2, 0.005  # for noise and odometry: by so much a ray must pass a point

SAMPLES = 128  # places for an object's points
# A sample has at most one point from each voxel, so that the far end of a car counts as much as the near one.
VOXELS, SHORTEST = 24, 0.5  # along an object, which is taken to be at least so long
INTRUDER_POINTS = 6

QUERIES = SAMPLES // 2  # the first so many samples look for their nearest neighbours
ITERATIONS = 6
CLEARLY_BETTER = 0.85  # a long side fits at rest almost as well, so the track's own guess goes first
OVERSHOOT = 1.5  # each step is longer by this, since points on a surface that slides hold it back

CONSTANTS = float32_defines(globals()) | {"WINDOWS": str(WINDOWS).translate(str.maketrans("()", "{}"))}
"""The above, as the kernels' defines."""
